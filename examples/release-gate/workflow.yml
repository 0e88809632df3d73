# Copy this to .github/workflows/. README.md lists the variables and the secret that it reads.
name: Release gate

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

env:
  SERVER: ${{ vars.SECONDREAD_SERVER }}
  REVIEWERS: ${{ vars.SECONDREAD_REVIEWERS }}
  RUN: build-${{ github.run_number }}

jobs:
  # Apart from the wait, so that "Re-run failed jobs" waits again for the same run and queue.
  ask:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install "$SOURCE"
        env:
          SOURCE: ${{ vars.SECONDREAD_SOURCE }}
      - name: Answer the suite
        run: python system.py > answers.jsonl
      - name: Import the answers, and ask people if the policy needs them
        shell: python
        env:
          SECONDREAD_TOKEN: ${{ secrets.SECONDREAD_TOKEN }}
        run: |
          import os
          import secondread

          client = secondread.Client(os.environ["SERVER"])
          [run] = client.import_run("answers.jsonl", run=os.environ["RUN"])
          if client.gate(run.name, "release.yaml").needs_queue:
              reviewers = os.environ["REVIEWERS"].split(",")
              queue = client.open_queue(run.name, policy="release.yaml", reviewers=reviewers)
              print("Reviewers work at", queue.review_url)

  decide:
    needs: ask
    runs-on: ubuntu-latest
    timeout-minutes: 130
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install "$SOURCE"
        env:
          SOURCE: ${{ vars.SECONDREAD_SOURCE }}
      - name: Wait up to two hours for the decision
        env:
          SECONDREAD_TOKEN: ${{ secrets.SECONDREAD_TOKEN }}
        run: >-
          secondread gate "$RUN" --server "$SERVER" --wait 7200
          --format markdown >> "$GITHUB_STEP_SUMMARY"
