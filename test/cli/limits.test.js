// What `serve` does at the caps of docs/caps.md, and when it fails.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from 'node:tls';
import t from 'tap';
import { accountOf } from '../support/api-client.js';
import { fileWith, inRepo, policy, startServe } from '../support/deadband.js';
import { configMap, edited, inNamespace, secret, WIDGET_CRD, widget } from '../support/objects.js';
import { until } from '../support/processes.js';
import { admissionReview, patchIn } from '../support/reviews.js';

const MIB = 2 ** 20;
const POLICY = policy({ redundant: { action: 'Drop' }, equivalences: [{ paths: ['/spec/tags'], as: 'Unordered' }] });
const ARGS = ['--policy', fileWith(POLICY), '--crd', fileWith(WIDGET_CRD)];
const EXAMPLE = readFileSync(inRepo('examples/review.json'), 'utf8');
const FAULTS = new URL('../support/review-faults.js', import.meta.url);

// A file that is run by itself, with `node`, would have 30 s.
t.setTimeout(300_000);

// The heap is capped at half of the chart's memory limit.
const server = await startServe([...ARGS, '--history-mib=1'], {
  node: ['--max-old-space-size=192', `--import=${FAULTS}`],
});
t.teardown(() => server.stop());

const reviewOf = (before, change, request) =>
  admissionReview(inNamespace('shop', before), edited(inNamespace('shop', before), change), request);
const isUntouched = ({ status, body: { response } }) =>
  status === 200 && response.allowed && Object.keys(response).length === 2;

const isJudged = async (body = EXAMPLE) => Boolean(patchIn((await server.post(body)).body));

const head = (header) => `POST /mutate HTTP/1.1\r\nHost: a\r\nContent-Type: application/json\r\n${header}\r\n\r\n`;

/** Sends the text as it is. `received` grows with what comes back. */
async function sendRaw(t, text) {
  const socket = connect({ host: '127.0.0.1', port: server.port, ca: server.ca() }).on('error', () => {});
  const call = { received: '', send: (more) => socket.write(more), hangUp: () => socket.destroy() };
  t.teardown(call.hangUp);
  await once(socket, 'secureConnect');
  socket.on('data', (chunk) => (call.received += chunk)).write(text);
  return call;
}

t.test('a body may have 16 MiB', async (t) => {
  const size = 16 * MIB + 1;
  const tooLarge = {
    'one that is announced as larger is refused before it is sent': head(`Content-Length: ${size}`),
    'and one that is not announced, once it has grown larger': `${head('Transfer-Encoding: chunked')}${size.toString(16)}\r\n${' '.repeat(size)}`,
  };
  t.ok(await isJudged(EXAMPLE.padEnd(16 * MIB)));
  for (const [title, text] of Object.entries(tooLarge)) {
    const call = await sendRaw(t, text);
    t.match(await until('an answer', () => call.received), /^HTTP\/1.1 413/, title);
  }
});

t.test('what is nested too deeply is allowed untouched', async (t) => {
  for (const [depth, leaf] of [
    [300, '2'],
    [200_000, '2'],
    [200_000, '9007199254740993'],
  ]) {
    const text = JSON.stringify(reviewOf(widget({ spec: { free: 'OLD' } }), ({ spec }) => (spec.free = 'NEW')));
    const nested = (value) => `${'{"a":'.repeat(depth)}${value}${'}'.repeat(depth)}`;
    t.ok(
      isUntouched(await server.post(text.replace('"OLD"', nested(1)).replace('"NEW"', nested(leaf)))),
      `${depth} levels deep`,
    );
  }
  t.equal(await server.metric('deadband_unjudged_total', 'too-deep'), 3);
});

t.test('what is merely large is judged', async (t) => {
  const large = configMap({
    data: Object.fromEntries(Array.from({ length: 3000 }, (_, index) => [`key-${index}`, 'v'.repeat(1024)])),
  });
  t.same(
    patchIn((await server.post(reviewOf(large, (copy) => (copy.binaryData = {})))).body),
    [{ op: 'remove', path: '/binaryData' }],
    '6 MiB is judged',
  );
  const tags = Array.from({ length: 40_000 }, (_, index) => `tag-${index}`);
  const reordered = await server.post(reviewOf(widget({ spec: { tags } }), ({ spec }) => spec.tags.reverse()));
  t.ok(patchIn(reordered.body)[0].value.join() === tags.join(), 'and so are 40,000 reordered items');
});

t.test('under overload it allows, and counts that', async (t) => {
  const body = JSON.stringify(
    reviewOf(configMap({ data: { blob: 'v'.repeat(3 * 2 ** 20) } }), (copy) => (copy.binaryData = {})),
  );
  const aboutAnother = (index) => body.replace(/"name":"[^"]+/, `$&-${index}`);
  const answers = await Promise.all(Array.from({ length: 24 }, (_, index) => server.post(aboutAnother(index))));
  const shed = answers.filter(isUntouched).length;
  t.ok(answers.every((answer) => answer.body.response.allowed));
  t.ok(shed > 0);
  t.equal(await server.metric('deadband_unjudged_total', 'overload'), shed);
  t.ok(await until('it to judge again', async () => patchIn((await server.post(EXAMPLE)).body)));
});

t.test('bodies that are being read may have 32 MiB together, and the largest gives way', async (t) => {
  const [sizes, split] = [[16 * MIB, 15 * MIB, 2 * MIB], EXAMPLE.length];
  const calls = [];
  for (const size of sizes) {
    calls.push(await sendRaw(t, head(`Content-Length: ${size}`) + EXAMPLE));
    t.ok(await isJudged(), 'an ordinary review is judged meanwhile');
  }
  const judged = [];
  for (const [index, call] of calls.entries()) {
    call.send(' '.repeat(sizes[index] - split));
    judged.push((await until('an answer', () => call.received.match(/"allowed":true.*\}/)))[0].includes('patch'));
  }
  t.same(judged, [false, true, true]);
});

t.test('uploads that stall keep no other review from being judged', async (t) => {
  const stalled = head(`Content-Length: ${16 * MIB}`) + EXAMPLE.padEnd(16 * MIB - 1);
  await Promise.all([sendRaw(t, stalled), sendRaw(t, stalled)]);
  for (const size of [0, MIB, 7 * MIB]) t.ok(await isJudged(EXAMPLE.padEnd(size)), `one of ${size} bytes more`);
});

t.test('a body with too many values is allowed unparsed', async (t) => {
  const text = JSON.stringify(reviewOf(widget({ spec: { free: 'OLD' } }), ({ spec }) => (spec.free = 'NEW')));
  t.ok(isUntouched(await server.post(text.replace('"NEW"', `[${'{},'.repeat(5 * MIB)}{}]`))));
  t.equal(await server.metric('deadband_unjudged_total', 'too-costly'), 1);
});

t.test('a review that has waited over 500 ms for its turn is allowed untouched', async (t) => {
  const before = await server.metric('deadband_unjudged_total', 'overload');
  const review = reviewOf(widget({ spec: { size: '1Gi' } }), ({ spec }) => (spec.size = '1024Mi'));
  const bodies = [{ ...review, fault: 'slow' }, review].map((body) => JSON.stringify(body));
  const call = await sendRaw(t, bodies.map((body) => head(`Content-Length: ${body.length}`) + body).join(''));
  const answers = await until('both answers', () => call.received.match(/"allowed":true.*?\}[^]*"allowed":true.*?\}/));
  t.match(answers[0], /"patchType"[^]*"allowed":true\}$/);
  t.equal(await server.metric('deadband_unjudged_total', 'overload'), before + 1);
});

t.test('a long request that is there as soon as a long answer has left is read whole', async (t) => {
  const tags = Array.from({ length: 4000 }, (_, index) => `tag-${index}`);
  const review = reviewOf(widget({ spec: { tags } }), ({ spec }) => spec.tags.reverse());
  const [slow, next] = [{ ...review, fault: 'slow' }, review].map((body) => JSON.stringify(body));
  const call = await sendRaw(t, head(`Content-Length: ${slow.length}`) + slow);
  await sleep(200);
  call.send(head(`Content-Length: ${next.length}`) + next);
  await until('both answers', () => call.received.match(/"allowed":true/g)?.length === 2);
  t.match(call.received, '"patchType"');
});

t.test('an exception allows the write, and is logged without its message', async (t) => {
  const review = reviewOf(secret({ data: { password: 'first' } }), ({ data }) => (data.password = 'canary'));
  t.ok(isUntouched(await server.post({ ...review, fault: 'throwing' })));
  t.equal(await server.metric('deadband_unjudged_total', 'reason="error"'), 1);
  t.match(await until('the log line', () => server.logs().find(({ reason }) => reason === 'error')), {
    trace: ['Error'],
  });
  t.notMatch(server.stdout, 'canary');
});

t.test('the history keeps to --history-mib', async (t) => {
  const data = (value) => Object.fromEntries(Array.from({ length: 200 }, (_, index) => [`key-${index}`, value]));
  for (let index = 0; index < 160; index++) {
    const stored = configMap({ metadata: { name: `item-${index}` }, data: data('old') });
    await server.post(reviewOf(stored, (copy) => (copy.data = data('new'))));
  }
  const bytes = await server.metric('deadband_history_bytes');
  t.ok(bytes > 0.9 * MIB && bytes <= MIB, `${bytes} bytes`);
});

t.test('a log that nobody reads loses its lines past 4 MiB, and reviews go on', async (t) => {
  // Each has a writer of its own, since one writer's findings are logged only as examples.
  const finding = (name) =>
    reviewOf(widget({ metadata: { name }, spec: { size: '1Gi' } }), ({ spec }) => (spec.size = '1024Mi'), {
      userInfo: { username: accountOf(name.slice(0, 4)) },
    });
  const before = server.stdout.length;
  let judged = 0;
  server.reader.pause();
  for (let turn = 0; turn < 160; turn++) judged += Number(await isJudged(finding(String(turn).padEnd(MIB / 16, 'x'))));
  server.reader.resume();
  await until(
    'the log to go on',
    async () => (await isJudged(finding('afterwards'))) && server.stdout.includes('"afterwards"'),
  );
  const kept = (server.stdout.length - before) / MIB;
  t.equal(judged, 160);
  // The pipe holds a little more.
  t.ok(kept > 3.5 && kept < 5, `of 10 MiB, ${kept.toFixed(1)} were kept`);
});
