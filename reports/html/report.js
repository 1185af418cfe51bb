// Filters and pages the rows that html.c wrote. It only hides and shows: no text of the report passes through it.
"use strict";

const grid = document.getElementById("rows");
const rows = [...grid.querySelectorAll(".row")];
const form = document.getElementById("filter");
const { words, entry, tag, count } = form.elements;
const more = document.getElementById("more");
const theme = document.getElementById("theme");
const pageRows = Number(grid.dataset.page);
const texts = new Map();
let limit = pageRows;

const tagsOf = (row) => row.dataset.tags.split(" ");

function textOf(row) {
  if (!texts.has(row)) texts.set(row, row.textContent.toLowerCase());
  return texts.get(row);
}

function offer(select, valuesOf) {
  const counts = new Map();
  for (const row of rows) {
    for (const value of new Set(valuesOf(row))) {
      if (value) counts.set(value, (counts.get(value) ?? 0) + 1);
    }
  }
  for (const [value, number] of counts) select.append(new Option(`${value} (${number})`, value));
  select.hidden = counts.size === 0;
}

function update() {
  const wantedWords = words.value.toLowerCase().split(/\s+/).filter(Boolean);
  const wantedEntry = entry.value;
  const wantedTag = tag.value;
  let matches = 0;
  for (const row of rows) {
    const isMatch =
      (!wantedEntry || row.dataset.entry === wantedEntry) &&
      (!wantedTag || tagsOf(row).includes(wantedTag)) &&
      wantedWords.every((word) => textOf(row).includes(word));
    const hidden = !isMatch || ++matches > limit;
    if (row.hidden !== hidden) row.hidden = hidden;
  }
  count.value = `${matches} of ${rows.length}` + (matches > limit ? `, the first ${limit} shown` : "");
  more.hidden = matches <= limit;
}

function refilter() {
  limit = pageRows;
  update();
}

function showMore() {
  const shown = limit;
  limit *= 2;
  update();
  rows.filter((row) => !row.hidden)[shown].firstElementChild.focus();
}

function showEntry(event) {
  const link = event.target.closest("a[data-entry]");
  if (!link) return;
  form.reset();
  entry.value = link.dataset.entry;
  // An entry without claims is not among the options, and its id finds what little there is.
  if (!entry.value) {
    entry.value = "";
    words.value = link.dataset.entry;
  }
  refilter();
}

function focusRow(from, step) {
  const shown = rows.filter((row) => !row.hidden);
  shown[shown.indexOf(from) + step]?.firstElementChild.focus();
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const onRow = event.target.matches(".row > summary");
  if (event.key === "/" && event.target !== words) words.focus();
  else if (event.key === "ArrowDown" && (onRow || event.target === words)) focusRow(event.target.parentElement, 1);
  else if (event.key === "ArrowUp" && onRow) focusRow(event.target.parentElement, -1);
  else return;
  event.preventDefault();
}

function switchTheme() {
  const style = document.documentElement.style;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
}

offer(entry, (row) => [row.dataset.entry]);
offer(tag, tagsOf);
form.addEventListener("input", refilter);
form.addEventListener("submit", (event) => event.preventDefault());
more.addEventListener("click", showMore);
theme.addEventListener("click", switchTheme);
document.addEventListener("click", showEntry);
document.addEventListener("keydown", onKey);
form.hidden = theme.hidden = false;
update();
