name: Apply views

on:
  push:
    branches: [<<branch>>]
    paths: [<<files>>]
  workflow_dispatch:

permissions: {}

concurrency:
  group: viewvault
  queue: max

jobs:
  apply:
    name: Apply
    if: vars.GCP_PROJECT != '' && vars.GCP_WRITER_SERVICE_ACCOUNT != ''
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: write # push the state branch
      id-token: write # sign in to Google Cloud with no key
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ github.ref }} # the branch as it is now, not as it was when the run was queued
          persist-credentials: false

      - uses: google-github-actions/auth@7c6bc770dae815cd3e89ee6cdf493a5fab2cc093 # v3.0.0
        with:
          project_id: ${{ vars.GCP_PROJECT }}
          workload_identity_provider: ${{ vars.GCP_WORKLOAD_IDENTITY_PROVIDER }}
          service_account: ${{ vars.GCP_WRITER_SERVICE_ACCOUNT }}

      - uses: <<action>>
        with:
          project: ${{ vars.GCP_PROJECT }}
          command: apply --yes --prune --push
