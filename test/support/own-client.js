// The product's client in the test's own process, which is far quicker than a command for each kubeconfig.
import { parseArgs } from 'node:util';
import { Cluster } from '../../dist/cluster/connection/client.js';
import { runReflector } from '../../dist/cluster/informers/reflector.js';

/** Takes the flags that kubectl is given. */
export function connect(flags) {
  const options = Object.fromEntries(
    ['kubeconfig', 'context', 'cluster', 'user', 'as'].map((name) => [name, { type: 'string' }]),
  );
  const { values } = parseArgs({
    args: flags,
    options: { ...options, 'as-group': { type: 'string', multiple: true } },
  });
  return Cluster.connect({ ...values, asGroup: values['as-group'] });
}

export const whoIs = async (client) =>
  (await client.create('/apis/authentication.k8s.io/v1/selfsubjectreviews', {})).status.userInfo;

export function opensWatch(client) {
  const stop = new AbortController();
  return new Promise((watching, failed) => {
    runReflector(client, { path: '/api/v1/namespaces' }, { page() {}, event() {}, watching, failed }, stop.signal);
  }).finally(() => stop.abort());
}
