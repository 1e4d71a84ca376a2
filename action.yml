name: Assay scan
description: Check the MCP client configs in a repository for secrets, risky launch commands and known flaws
branding:
  icon: shield
  color: green

inputs:
  paths:
    description: Files and folders to scan, one on each line
    default: .
  fail-on:
    description: "The least severity that fails the job: low, medium, high, critical or never"
    default: high
  online:
    description: Whether to send package names to OSV and the package registries
    default: "true"
  upload-sarif:
    description: "Whether to show the findings in code scanning, which needs `security-events: write`"
    default: "false"

outputs:
  sarif:
    description: The path of the SARIF file
    value: ${{ steps.scan.outputs.sarif }}

runs:
  using: composite
  steps:
    - id: source
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        echo "hash=$(git hash-object --stdin < <(find Cargo.lock crates -type f | sort | xargs cat))" >> "$GITHUB_OUTPUT"
    - id: cache
      uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/assay
        key: assay-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.hash }}
    - if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: cd "$GITHUB_ACTION_PATH" && cargo install --locked --path crates/mcp-assay --root "$RUNNER_TEMP/assay"
    - id: scan
      shell: bash
      env:
        ASSAY_FAIL_ON: ${{ inputs.fail-on }}
        ASSAY_ONLINE: ${{ inputs.online }}
        SCAN_PATHS: ${{ inputs.paths }}
      run: PATH="$(cd "$RUNNER_TEMP" && pwd)/assay/bin:$PATH" bash "$GITHUB_ACTION_PATH/action/scan.sh"
    - if: ${{ !cancelled() && inputs.upload-sarif == 'true' && steps.scan.outputs.sarif != '' }}
      uses: github/codeql-action/upload-sarif@v3
      with:
        sarif_file: ${{ steps.scan.outputs.sarif }}
        category: assay
