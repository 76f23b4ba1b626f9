// Kubernetes sends webhook configurations and admission policies to no webhook, so a replica watches them.
import { Backoff } from '../cluster/backoff.js';
import { discover, type ApiResource } from '../cluster/informers/discovery.js';
import { runReflector } from '../cluster/informers/reflector.js';
import type { Link } from '../cluster/link.js';
import type { Write } from '../history/write.js';
import { NEVER_ADMITTED_GROUP } from '../policy/unreviewed.js';
import { KindObserver } from './watch.js';

/** The admission kinds that the cluster serves, each in its preferred version. */
async function servedKinds({ cluster, signal }: Link): Promise<ApiResource[]> {
  const { resources, unavailable } = await discover(cluster, signal, NEVER_ADMITTED_GROUP);
  if (unavailable.length > 0) throw new Error(`the API ${unavailable.join(', ')} did not answer`);
  return resources;
}

export async function watchAdmissionConfigs(link: Link, onWrite: (write: Write) => void): Promise<void> {
  const { cluster, signal, onError } = link;
  const failed = (error: unknown): undefined => {
    if (!signal.aborted) onError('admission-configs', error);
  };
  const backoff = new Backoff();
  let resources: ApiResource[] | undefined;
  while (!signal.aborted && !resources) {
    resources = await servedKinds(link).catch((error: unknown): undefined => {
      failed(error);
      backoff.failed(error);
    });
    await backoff.wait(signal);
  }
  for (const resource of resources ?? []) {
    const observer = new KindObserver(resource, onWrite);
    const handler = { page: observer.page.bind(observer), event: observer.event.bind(observer), failed };
    void runReflector(cluster, { path: `/${resource.groupVersionPath}/${resource.plural}` }, handler, signal);
  }
}
