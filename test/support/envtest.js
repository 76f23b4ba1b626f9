// A stand-in for a Go package's tests: `node envtest.js SUITE [BINARY_ASSETS_DIRECTORY]`. It finds and starts the API
// server as controller-runtime's envtest does, and runs one of the suites in test/cases/envtest-suites.js as `admin`.
import { join } from 'node:path';
import { SUITES } from '../cases/envtest-suites.js';
import { startTestCluster } from './guarded-cluster.js';
import { exchange } from './http.js';
import { output } from './processes.js';

const [name, binaryAssetsDirectory = '/usr/local/kubebuilder/bin'] = process.argv.slice(2);
const { TEST_ASSET_KUBE_APISERVER: chosen, KUBEBUILDER_ASSETS: assets = binaryAssetsDirectory } = process.env;
const apiServerPath = chosen ?? join(assets, 'kube-apiserver');

// envtest asks which flags there are, once etcd is healthy.
const beforeApiServer = async (etcd) => {
  await etcd.until('etcd', async () => (await exchange(`${etcd.url}/health`)).status === 200);
  if (!(await output(apiServerPath, ['--help'])).includes('--secure-port')) throw new Error('--help gave no flags');
};

const apiServerFlags = JSON.parse(process.env.API_SERVER_FLAGS ?? '{}');
const cluster = await startTestCluster({ apiServerPath, apiServerFlags, beforeApiServer });
await SUITES[name](cluster.admin, await cluster.namespace()).finally(cluster.stop);
