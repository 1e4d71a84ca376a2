#!/usr/bin/env bash
# The GitHub Action's scan: a SARIF file, then the report in the log, and the scan's own exit code.
set -uo pipefail

paths=()
while IFS= read -r path; do
  [ -z "$path" ] || paths+=("$path")
done <<<"${SCAN_PATHS:-.}"

sarif="$RUNNER_TEMP/assay.sarif"
assay scan --format sarif -- "${paths[@]}" >"$sarif" 2>/dev/null
[ ! -s "$sarif" ] || echo "sarif=$sarif" >>"$GITHUB_OUTPUT"

# A config can hold text that the runner would take for a workflow command.
resume="$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')"
echo "::stop-commands::$resume"
assay scan --format text -- "${paths[@]}"
code=$?
echo "::$resume::"
exit "$code"
