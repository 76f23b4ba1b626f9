// Clusters that several test files share when test/run.js runs them in one process. Alone, a file gets its own.
import { startGuardedCluster, startTestCluster } from './guarded-cluster.js';
import { required } from './tools.js';

function startedOnce(start, jobs) {
  let starting;
  return (t) =>
    (starting ??= required(t, start).then((cluster) => {
      t.teardown(() => cluster.stop());
      t.jobs = jobs;
      return cluster;
    }));
}

/** One replica, and no controllers. Tests run side by side, so each keeps to namespaces of its own. */
export const sharedGuardedCluster = startedOnce(() => startGuardedCluster(), 6);

/** Controllers, and no webhook. Tests run one at a time, so each may look at the whole cluster, and leaves it quiet. */
export const sharedOpenCluster = startedOnce(() => startTestCluster({ controllers: true }), 1);
