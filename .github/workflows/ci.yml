name: ci
on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: 24 }
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run

  # What would make .ci/run too long: the slow tests, then test/e2e on the second emulator with a longer series of kills.
  all:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: 24 }
      - uses: mamba-org/setup-micromamba@v2
      - run: npm run test:all

  moto:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: 24 }
      - uses: mamba-org/setup-micromamba@v2
      - run: npm run test:all -- --project e2e
        env: { KUBEDROP_TEST_AWS: moto, KUBEDROP_TEST_KILLS: 50 }
