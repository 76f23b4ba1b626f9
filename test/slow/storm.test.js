import t from 'tap';
import { keepsItsCaps, twoCappedReplicas } from '../cases/storm.js';
import { startGuardedCluster } from '../support/guarded-cluster.js';
import { required } from '../support/tools.js';

const cluster = await required(t, () => startGuardedCluster(twoCappedReplicas()));
t.teardown(() => cluster.stop());

t.test('the caps hold under a storm of 10,000 looping objects', (t) => keepsItsCaps(t, cluster, 10_000));
