import { sortBy } from 'es-toolkit';
import { defineConfig, type TestProjectInlineConfiguration } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

type Settings = NonNullable<TestProjectInlineConfiguration['test']>;

/** With these, `.ci/run` would not end in time on two cores. `npm run test:all` has them too. */
const SLOW = [
  'test/e2e/{corpus,crashes,demo,deployed-artefact,doctor,fleet-isolation,limits}.test.ts',
  'test/e2e/{migration,package,recovery,sandbox,throttling}.test.ts',
  'test/integration/{bench,bootstrap,cluster-model,control-plane,drift-property,reading-limits}.test.ts',
  'test/simulation/sabotage.test.ts',
];

/** The seeds keep one core busy for a minute. At the end of the run, the other cores would have nothing to do. */
class SimulationFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    return sortBy(await super.sort(files), [({ project }) => project.name !== 'simulation']);
  }
}

function project(name: string, seconds: number, { setupFiles = [], ...settings }: Settings = {}) {
  return {
    test: {
      name,
      include: [`test/${name}/**/*.test.ts`],
      exclude: process.env.KUBEDROP_TEST_ALL ? [] : SLOW,
      setupFiles: ['test/support/offline.ts', ...setupFiles],
      // Files share their process, since loading and warming up the product costs more than most of them do.
      isolate: false,
      testTimeout: seconds * 1000,
      hookTimeout: 180_000,
      expect: { poll: { timeout: (seconds * 1000) / 2, interval: 200 } },
      ...settings,
    },
  };
}

const BUILT = { globalSetup: 'test/support/build-once.ts', setupFiles: ['test/support/use-build.ts'] };
const SCANNED = { ...BUILT, setupFiles: [...BUILT.setupFiles, 'test/support/scan-after-each.ts'] };

export default defineConfig({
  test: {
    // Most files outside test/unit run an API server of their own, at some 300 MB each, and often wait for it.
    maxWorkers: 4,
    sequence: { sequencer: SimulationFirst },
    projects: [
      project('unit', 30),
      project('integration', 120, BUILT),
      project('e2e', 240, SCANNED),
      project('simulation', 600),
    ],
  },
});
