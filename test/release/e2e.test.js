// `npm run e2e` runs on its user's own cluster, so it must change nothing there unless it may.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { dirname } from 'node:path';
import t from 'tap';
import { fileWith, inRepo } from '../support/deadband.js';
import { run } from '../support/processes.js';
import { helm, required } from '../support/tools.js';

const helmFolder = dirname(await required(t, () => helm(4)));

const IMAGE = '--image=registry.example.com:5000/kube-deadband:test';

/** Runs it against a server whose lists are empty, except for those in `lists`. */
async function e2e(args, { lists = {}, input } = {}) {
  const methods = new Set();
  const server = createServer(({ method, url }, response) => {
    methods.add(method);
    response.end(JSON.stringify({ items: lists[url.split('/').at(-1)] ?? [] }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${server.address().port}`;
  const kubeconfig = {
    'current-context': 'production',
    contexts: [{ name: 'production', context: { cluster: 'production' } }],
    clusters: [{ name: 'production', cluster: { server: url } }],
  };
  const env = { KUBECONFIG: fileWith(JSON.stringify(kubeconfig)), PATH: helmFolder };
  const { code, stdout, stderr } = await run(process.execPath, [inRepo('scripts/e2e/main.js'), ...args], {
    env,
    input,
  });
  server.close();
  return { code, stdout, stderr, url, methods: [...methods] };
}

t.test('without --yes or a terminal, it names the cluster and sends it nothing', async (t) => {
  const { url, methods, ...result } = await e2e([IMAGE], { input: 'yes\n' });
  t.match(result, { code: 2, stdout: `Context: production\nServer:  ${url}\n`, stderr: 'Pass --yes' });
  t.same(methods, []);
});

t.test('an image with no tag is refused', async (t) => {
  const { methods, ...result } = await e2e(['--yes', '--image=registry.example.com:5000/kube-deadband']);
  t.match(result, { code: 2, stderr: 'REPOSITORY:TAG' });
  t.same(methods, []);
});

t.test('a cluster that uses deadband is only read', async (t) => {
  const uses = {
    validatingwebhookconfigurations: { metadata: { name: 'theirs' }, webhooks: [{ name: 'loops.deadband.dev' }] },
    loopreports: { kind: 'LoopReport', metadata: { name: 'theirs' } },
  };
  for (const [resource, object] of Object.entries(uses)) {
    const { methods, ...result } = await e2e([IMAGE, '--yes'], { lists: { [resource]: [object] } });
    t.match(result, { code: 2, stderr: /already uses deadband: it has \w+\/theirs/ }, resource);
    t.same(methods, ['GET']);
  }
});
