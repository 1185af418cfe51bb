# Checks the KB every night against the newest mellea and against its main branch, and opens a pull request with the
# KB as stamped by the release. Copy it to .github/workflows/, set the repository variable STILLTRUE_GIT to
# stilltrue's git URL, allow Actions to create pull requests, and adjust FIXTURES and KB.
name: mellea nightly

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency: mellea-nightly

env:
  FIXTURES: tests/promptfoo
  KB: known-behaviours.md
  MELLEA_RELEASE: latest
  MELLEA_MAIN: git+https://github.com/generative-computing/mellea.git@main
  STILLTRUE_GIT: ${{ vars.STILLTRUE_GIT }}

jobs:
  check:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        target: [release, main]
        shard: [1, 2]
    env:
      TARGET: ${{ matrix.target }}
      SHARD: ${{ matrix.shard }}
      SHARDS: 2
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.15"
      - uses: mamba-org/setup-micromamba@v3
        id: gcc
        with:
          environment-name: gcc
          create-args: gcc_impl_linux-64=16
      - name: Install stilltrue
        env:
          CC: ${{ steps.gcc.outputs.environment-path }}/bin/x86_64-conda-linux-gnu-gcc --sysroot=/
        run: |
          git clone --quiet --depth 1 "$STILLTRUE_GIT" "$RUNNER_TEMP/source"
          "$RUNNER_TEMP/source/scripts/install-packages" build
          make -s -j4 -C "$RUNNER_TEMP/source" install PREFIX="$RUNNER_TEMP/stilltrue"
          echo "$RUNNER_TEMP/stilltrue/bin" >> "$GITHUB_PATH"
      - name: Check one shard
        # 100 and 101 are findings, which the merged report passes on. Any other failure stops here.
        run: |
          if [ "$TARGET" = main ]; then spec=$MELLEA_MAIN; else spec=$MELLEA_RELEASE; fi
          code=0
          stilltrue check "$FIXTURES" --kb "$KB" --mellea "$spec" --shard "$SHARD/$SHARDS" \
            -o "shards/$TARGET-$SHARD.json" || code=$?
          case $code in 0 | 100 | 101) ;; *) exit "$code" ;; esac
      - uses: actions/upload-artifact@v7
        with:
          name: shard-${{ matrix.target }}-${{ matrix.shard }}
          path: shards/

  report:
    needs: check
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      pull-requests: write
    strategy:
      fail-fast: false
      matrix:
        target: [release, main]
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.15"
      - uses: mamba-org/setup-micromamba@v3
        id: gcc
        with:
          environment-name: gcc
          create-args: gcc_impl_linux-64=16
      - name: Install stilltrue
        env:
          CC: ${{ steps.gcc.outputs.environment-path }}/bin/x86_64-conda-linux-gnu-gcc --sysroot=/
        run: |
          git clone --quiet --depth 1 "$STILLTRUE_GIT" "$RUNNER_TEMP/source"
          "$RUNNER_TEMP/source/scripts/install-packages" build
          make -s -j4 -C "$RUNNER_TEMP/source" install PREFIX="$RUNNER_TEMP/stilltrue"
          echo "$RUNNER_TEMP/stilltrue/bin" >> "$GITHUB_PATH"
      - uses: actions/download-artifact@v8
        with:
          pattern: shard-${{ matrix.target }}-*
          merge-multiple: true
          path: shards/
      - name: Merge the shards
        # Only a release stamps the KB.
        run: |
          stamp=()
          if [ "$TARGET" = release ]; then stamp=(--stamp --kb "$KB"); fi
          stilltrue report "shards/$TARGET"-*.json "${stamp[@]}" \
            -o report/report.html -o report/report.md -o report/report.json
      - name: Write the job summary
        if: ${{ !cancelled() && hashFiles('report/report.md') != '' }}
        run: cat report/report.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: stilltrue-report-${{ matrix.target }}
          path: report/
      - name: Open a pull request with the stamped KB
        if: ${{ !cancelled() && matrix.target == 'release' }}
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          if git diff --quiet -- "$KB"; then exit 0; fi
          git -c user.name="github-actions[bot]" -c user.email="github-actions[bot]@users.noreply.github.com" \
            commit --quiet --message "Stamp the KB" -- "$KB"
          git push --quiet --force origin HEAD:refs/heads/stilltrue/stamps
          if [ -z "$(gh pr list --head stilltrue/stamps --json number --jq '.[].number')" ]; then
            gh pr create --head stilltrue/stamps --title "Stamp the KB" --body-file report/report.md
          else
            gh pr edit stilltrue/stamps --body-file report/report.md
          fi
