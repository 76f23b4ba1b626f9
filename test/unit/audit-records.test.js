// Events are found in any wrapping, and what is no event costs only itself.
import { Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import t from 'tap';
import { AuditLog } from '../../dist/sources/audit/log.js';
import { reportOn } from '../support/audit-report.js';
import { cloudLoggingEntry, eventOf, linesOf } from '../support/audit.js';
import { configMap, widget } from '../support/objects.js';

const eventWith = (data, turn) =>
  eventOf('writer', configMap({ metadata: { resourceVersion: `${turn}` }, data }), turn);
const EVENTS = [1, 2, 3, 4].map((turn) => eventWith({ mode: '}] "é\\ [{' }, turn));
const TEXTS = EVENTS.map((event) => JSON.stringify(event));
const pretty = (value) => JSON.stringify(value, null, 2);
const each = (wrap) => linesOf(TEXTS.map((text, index) => wrap(text, EVENTS[index])));

async function read(content, pieceLength = 1000) {
  const [bytes, pieces, log] = [Buffer.from(content), [], new AuditLog({})];
  for (let at = 0; at < bytes.length; at += pieceLength) pieces.push(bytes.subarray(at, at + pieceLength));
  await log.read(Readable.from(pieces), 'log');
  return { writes: log.writes, notes: log.passedOver.notes };
}

const WRAPPINGS = {
  'text under any key': each((text) => ({ at: 1.5, anything: `${text}\n` })),
  'an object under any key': each((_, event) => ({ a: { b: event } })),
  'both at once': each((text, event) => ({ original: text, parsed: event })),
  'text in text, after a prefix': each((text) => ({ message: JSON.stringify({ log: `22:00 stdout F ${text}` }) })),
  "a cloud's form in a shipper's record": each((_, event) => ({ body: JSON.stringify(cloudLoggingEntry(event)) })),
  'a deep list': pretty({ data: { result: [{ values: TEXTS.map((text) => ['1', text]) }] } }),
  'a list of texts': pretty(TEXTS),
  'a quoted text on each line': each((text) => JSON.stringify(text)),
  'a quoted text among words': each((text) => `level=info msg=${JSON.stringify(text)} node="a"`),
  'a prefix with brackets and quotes': each((text) => `[pod/a] {job="audit"} ${text}`),
  'records end to end': TEXTS.map((log) => JSON.stringify({ log })).join(''),
  'events end to end, after a read': JSON.stringify({ ...EVENTS[0], verb: 'get' }) + TEXTS.join(''),
  'an item on each line': `[\n${TEXTS.join(',\n')}\n]`,
  'gzip in gzip': gzipSync(gzipSync(linesOf(TEXTS))),
};

for (const [title, content] of Object.entries(WRAPPINGS)) {
  t.test(title, async (t) => t.same(await read(content), { writes: 4, notes: [] }));
}

t.test('an event that an object holds is no write', async (t) => {
  t.same(await read(linesOf([eventWith({ sample: TEXTS[0] }, 9)])), { writes: 1, notes: [] });
});

t.test("an object whose keys are an event's own is read whole", async (t) => {
  const keys = { a: 1, requestObject: {}, responseObject: { kind: 'Other' }, requestReceivedTimestamp: 'x' };
  const events = Array.from({ length: 30 }, (_, turn) => {
    const object = widget({
      metadata: { namespace: 'shop', resourceVersion: `${turn + 1}` },
      spec: { ...keys, count: turn % 2 },
    });
    const { responseObject, requestReceivedTimestamp, stageTimestamp, ...head } = eventOf('writer', object, turn / 2);
    return { ...head, requestObject: { spec: keys }, responseObject, requestReceivedTimestamp, stageTimestamp };
  });
  const report = await reportOn(events);
  t.match(report.looping, [{ loops: [{ paths: [{ path: '/spec/count' }] }] }]);
  t.same(report, await reportOn(events.map((event) => ({ wrapped: event }))));
});

t.test('a write whose object is damaged after its name still counts, with a note', async (t) => {
  const texts = [1, 2, 3].map((turn) => {
    const metadata = { name: 'web', uid: 'u', resourceVersion: `${turn}` };
    return JSON.stringify(eventOf('writer', { kind: 'ConfigMap', apiVersion: 'v1', metadata, data: { a: 'b' } }, turn));
  });
  const { writes, notes } = await reportOn(texts.with(1, texts[1].replace('"a":', '')));
  t.equal(writes, 3);
  t.match(notes.join(), /doesn't show what 1 write changed/);
});

t.test('an event beside a list is found too', async (t) => {
  t.match(await read(pretty({ tags: [{ name: 'a' }], log: TEXTS[0] })), { writes: 1 });
});

t.test('a line of megabytes is read in parts', async (t) => {
  const events = [1, 2, 3, 4, 5].map((turn) => eventWith({ filler: '"x'.repeat(turn * 100_000) }, turn));
  const content = JSON.stringify({ batch: events.map((event) => ({ message: JSON.stringify(event) })) });
  t.same(await read(content, 65_536), { writes: 5, notes: [] });
});

t.test('a record that is too long costs only itself', async (t) => {
  const content = linesOf([TEXTS[0], `{"dump":"${'\\n'.repeat(2 ** 25 + 1)}"}`, TEXTS[1]]);
  t.match(await read(content, 2 ** 20), { writes: 2, notes: [/1 record.*log:2: it is over 64 MiB/] });
});

t.test("other programs' lines are counted, with the first one's place", async (t) => {
  const others = ['I0301 a.go:6] "open {', 'state {Pending [a', '{"level":"info"}', 'done }]'];
  t.same(await read(linesOf(TEXTS.flatMap((text, index) => [text, others[index]]))), {
    writes: 4,
    notes: ['Passed over 4 records of another kind. The first is log:2: it is not JSON.'],
  });
  t.match(await read(`WARNING: old version\n${pretty(EVENTS)}`), { writes: 4, notes: [/1 record .* log:1:/] });
});

t.test('wherever a line is torn, the others are read', async (t) => {
  const layouts = {
    plain: (texts) => linesOf(texts),
    prefixed: (texts) => linesOf(texts.map((text) => `master-0 ${text}`)),
    'in a list': (texts) => `[${texts.join(',\n')}]`,
  };
  for (const [title, layout] of Object.entries(layouts)) {
    const wrong = [];
    for (let length = 2; length < TEXTS[1].length; length += 3) {
      const { writes, notes } = await read(layout(TEXTS.with(1, TEXTS[1].slice(0, length))));
      if (writes !== 3 || !/Could not read 1 record.* log:2: it is cut off/.test(notes[0])) wrong.push(length);
    }
    t.same(wrong, [], title);
  }
});

t.test('other events that are lost are counted too', async (t) => {
  const losses = {
    'a line that the next one continues': [linesOf([TEXTS[0], TEXTS[1].slice(0, 200) + TEXTS[2], TEXTS[3]]), 'log:2'],
    'text that a cloud cut short': [linesOf(TEXTS.with(2, { message: TEXTS[2].slice(0, 99) })), 'log:3: it is cut'],
    'a list that ends early': [pretty(EVENTS).slice(0, -30), 'it is cut off'],
    'an event with no time': [linesOf(EVENTS.with(1, { ...EVENTS[1], stageTimestamp: 'noon' })), 'log:2: its event'],
  };
  for (const [title, [content, place]] of Object.entries(losses)) {
    t.match(await read(content), { writes: 3, notes: { length: 1, 0: RegExp(`read 1 record.*${place}`) } }, title);
  }
});
