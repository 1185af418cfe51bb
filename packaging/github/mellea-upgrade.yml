# Gates a pull request that bumps mellea. Copy it to .github/workflows/, set the repository variable STILLTRUE_GIT to
# stilltrue's git URL, and adjust the three values under env.
name: mellea upgrade

on:
  pull_request:
    paths: [pyproject.toml, uv.lock, poetry.lock, "requirements*.txt", "tests/promptfoo/**", known-behaviours.md]

permissions:
  contents: read

env:
  FIXTURES: tests/promptfoo
  KB: known-behaviours.md
  INSTALL_PROJECT: .venv/bin/pip install --quiet .
  STILLTRUE_GIT: ${{ vars.STILLTRUE_GIT }}

jobs:
  qualify:
    runs-on: ubuntu-24.04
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
      - name: Install the project, with the mellea that this pull request asks for
        run: |
          python3 -m venv .venv
          bash -c "$INSTALL_PROJECT"
      - name: Check the KB
        run: |
          stilltrue check "$FIXTURES" --kb "$KB" --python .venv/bin/python \
            -o report/report.html -o report/report.md -o report/junit.xml
      - name: Write the job summary
        if: ${{ !cancelled() && hashFiles('report/report.md') != '' }}
        run: cat report/report.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: stilltrue-report
          path: report/
