// A plain Kubernetes client that shares no code with the product, so that it can be its witness.
import { createInterface } from 'node:readline';
import { exchange, open } from './http.js';

const CLUSTER_SCOPED =
  /^(Namespace|Node|CustomResourceDefinition|StorageClass|Cluster.*|CulpritReport|.*WebhookConfiguration|.*AdmissionPolicy.*)$/;

export function collectionOf({ apiVersion, kind, metadata }) {
  const root = apiVersion.includes('/') ? `/apis/${apiVersion}` : `/api/${apiVersion}`;
  const plural = `${kind.toLowerCase().replace(/y$/, 'ie').replace(/ss$/, 'sse').replace(/s$/, '')}s`;
  return CLUSTER_SCOPED.test(kind) ? `${root}/${plural}` : `${root}/namespaces/${metadata.namespace}/${plural}`;
}

export const urlOf = (object) => `${collectionOf(object)}/${object.metadata.name}`;

/** The user of a controller: a service account, unless the name is already a `system:` one. */
export const accountOf = (name) => (name.startsWith('system:') ? name : `system:serviceaccount:operators:${name}`);

function succeeded(response) {
  if (response.status >= 300) throw new Error(`HTTP ${response.status}: ${response.text}`);
  return response.body;
}

/** Acts as `user`. Its field manager, taken from the User-Agent as with real controllers, is `manager`. */
export function apiClient({ url, agent, token }, user, manager = user ?? 'admin') {
  const headers = { authorization: `Bearer ${token}`, 'user-agent': manager };
  if (user) Object.assign(headers, { 'impersonate-user': user, 'impersonate-group': 'system:masters' });

  const send = (method, path, body, type = 'application/json') =>
    exchange(url + path, {
      method,
      agent,
      headers: { ...headers, 'content-type': type },
      body: typeof body === 'object' ? JSON.stringify(body) : body,
    });
  const get = async (object) => succeeded(await send('GET', urlOf(object)));

  return {
    user,
    send,
    get,
    list: async (path) => succeeded(await send('GET', path)).items,
    create: async (object) => succeeded(await send('POST', collectionOf(object), object)),
    post: (object) => send('POST', collectionOf(object), object),
    remove: (object) => send('DELETE', urlOf(object)),
    put: (object, suffix = '') => send('PUT', urlOf(object) + suffix, object),
    merge: (object, patch, suffix = '') => send('PATCH', urlOf(object) + suffix, patch, 'application/merge-patch+json'),
    apply: (object, suffix = '') =>
      send(
        'PATCH',
        `${urlOf(object)}${suffix}${suffix.includes('?') ? '&' : '?'}force=true&fieldManager=${manager}`,
        object,
        'application/apply-patch+yaml',
      ),

    /** Reads, changes and PUTs, again after a conflict. */
    async edit(object, change, suffix) {
      for (;;) {
        const current = await get(object);
        change(current);
        const response = await this.put(current, suffix);
        if (response.status !== 409) return response;
      }
    },

    /** Calls `onEvent` for every later write to `object`. Resolves to a function that ends the watch. */
    async watch(object, onEvent) {
      const query = `${collectionOf(object)}?fieldSelector=metadata.name=${object.metadata.name}`;
      const { resourceVersion } = succeeded(await send('GET', query)).metadata;
      const stream = await open(`${url}${query}&watch=true&resourceVersion=${resourceVersion}`, { agent, headers });
      createInterface(stream)
        .on('line', (line) => onEvent(JSON.parse(line)))
        .on('error', () => {});
      return () => stream.destroy();
    },
  };
}
