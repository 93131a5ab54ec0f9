name: Live tests

on:
  workflow_dispatch:

permissions: {}

concurrency:
  group: live

jobs:
  live:
    name: Tests against Google Cloud
    runs-on: ubuntu-latest
    timeout-minutes: 120
    permissions:
      contents: read
      id-token: write # sign in to Google Cloud with no key
    env:
      VIEWVAULT_LIVE_PROJECT: ${{ vars.GCP_LIVE_PROJECT }}
      VIEWVAULT_LIVE_LOCATION: ${{ vars.GCP_LIVE_LOCATION }}
      VIEWVAULT_LIVE_BUCKET: ${{ vars.GCP_LIVE_BUCKET }}
      VIEWVAULT_LIVE_DRIVE_FOLDER: ${{ vars.GCP_LIVE_DRIVE_FOLDER }}
    steps:
      # Without a project, the tests would pass on the emulator.
      - run: ': "${VIEWVAULT_LIVE_PROJECT:?Set the repository variable GCP_LIVE_PROJECT.}"'

      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false

      - name: Install
        run: |
          python3 -m pip install --quiet --target .tools/uv uv==0.14.0
          .tools/uv/bin/uv venv --quiet .venv
          .tools/uv/bin/uv pip sync --quiet --require-hashes requirements/dev.txt
          .tools/uv/bin/uv pip install --quiet --no-index --editable .

      - uses: google-github-actions/auth@7c6bc770dae815cd3e89ee6cdf493a5fab2cc093 # v3.0.0
        with:
          project_id: ${{ vars.GCP_LIVE_PROJECT }}
          workload_identity_provider: ${{ vars.GCP_WORKLOAD_IDENTITY_PROVIDER }}
          service_account: ${{ vars.GCP_LIVE_SERVICE_ACCOUNT }}

      - run: .venv/bin/pytest tests/live -n 4 -ra
