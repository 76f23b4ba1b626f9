// The server in this process, for what no input can make `serve` do.
import { readFileSync } from 'node:fs';
import { Agent } from 'node:https';
import t from 'tap';
import { issueDisposable } from '../../dist/cluster/certificates/issue.js';
import { Batch } from '../../dist/server/batch.js';
import { WebhookServer } from '../../dist/server/webhook.js';
import { inRepo } from '../support/deadband.js';
import { newReviewer } from '../support/engine.js';
import { exchange } from '../support/http.js';

t.test('an exception after the answer is reported, and the next review is answered', async (t) => {
  const [{ ca, ...pair }, faults] = [await issueDisposable(['127.0.0.1'], 3_600_000), []];
  const observe = () => {
    throw new Error('unrecorded');
  };
  const server = new WebhookServer(newReviewer(), observe, ({ message }) => faults.push(message));
  server.useCertificate(pair);
  const port = await server.listen('127.0.0.1', 0);
  t.teardown(() => server.close());
  const post = () =>
    exchange(`https://127.0.0.1:${port}/mutate`, {
      method: 'POST',
      agent: new Agent({ ca }),
      headers: { 'content-type': 'application/json' },
      body: readFileSync(inRepo('examples/review.json')),
    });
  t.match([await post(), await post()], [{ status: 200 }, { status: 200 }]);
  t.same(faults, ['unrecorded', 'unrecorded']);
});

t.test('a batch has what came in one turn, up to 256 KiB, and a larger review goes alone and at once', async (t) => {
  const handled = [];
  const batch = new Batch((items) => handled.push(items.join('')));
  for (const [name, kibibytes] of Object.entries({ a: 100, b: 156, c: 1, D: 257, e: 1, f: 1 }))
    batch.add(name, 1024 * kibibytes);
  t.same(handled, ['ab', 'c', 'D']);
  await new Promise(setImmediate);
  t.same(handled, ['ab', 'c', 'D', 'ef']);
});
