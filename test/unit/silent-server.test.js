// A request is given up after one timeout. After two, a watch would be out for so long that policies count as stale.
import { once } from 'node:events';
import { createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { fileWith } from '../support/deadband.js';
import { connect } from '../support/own-client.js';

const TIMEOUT_MS = 400;

t.test('a TLS handshake that gets no answer', async (t) => {
  const server = createServer((socket) => socket.resume());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => server.close());
  const kubeconfig = {
    'current-context': 'silent',
    contexts: [{ name: 'silent', context: { cluster: 'silent', user: 'somebody' } }],
    clusters: [{ name: 'silent', cluster: { server: `https://127.0.0.1:${server.address().port}` } }],
    users: [{ name: 'somebody', user: { token: 'token' } }],
  };
  const client = await connect([`--kubeconfig=${fileWith(JSON.stringify(kubeconfig), 'kubeconfig')}`]);
  const failure = client.stream('/api', TIMEOUT_MS, new AbortController().signal).catch(({ message }) => message);
  // Timers fire in order, however slow the machine is, and the request's own is set before it connects.
  const later = once(server, 'connection').then(() => sleep(1.5 * TIMEOUT_MS, 'it is still waiting'));
  t.match(await Promise.race([failure, later]), /did not answer in time/);
});
