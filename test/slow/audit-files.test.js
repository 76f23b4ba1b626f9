// One log, in each form that people have it in, gives one answer.
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import t from 'tap';
import { stringify } from 'yaml';
import { aksRow, audited, azureRecord, cloudLoggingEntry, cloudWatchRecord } from '../support/audit.js';
import { eventOf, linesOf } from '../support/audit.js';
import { deadband, fileWith } from '../support/deadband.js';
import { configMap } from '../support/objects.js';
import { scratch } from '../support/processes.js';

t.jobs = 2;

/** Two writers take turns, once a second. The values have what a JSON scanner could trip over. */
const EVENTS = Array.from({ length: 24 }, (_, turn) => {
  const metadata = { namespace: 'shop', uid: 'u', resourceVersion: String(turn + 1) };
  const object = configMap({ metadata, data: { mode: turn % 2 ? '}] "é\\' : '[{ 🙂' } });
  return eventOf(turn % 2 ? 'ping' : 'pong', object, turn);
});
const TEXT = linesOf(EVENTS);
const NEWEST_FIRST = EVENTS.toReversed();

const BAD_ARCHIVE = Buffer.concat([gzipSync(TEXT).subarray(0, 10), Buffer.alloc(99, 255)]);

const pretty = (value) => JSON.stringify(value, null, 4);
const halves = [EVENTS.slice(0, 12), EVENTS.slice(12)];
function skewed(event, turn) {
  const { requestReceivedTimestamp, stageTimestamp } = EVENTS[{ 7: 8, 8: 7 }[turn] ?? turn];
  return { ...event, requestReceivedTimestamp, stageTimestamp };
}

const FORMS = {
  'newest first': linesOf(NEWEST_FIRST),
  'two clocks that disagree about an order': linesOf(EVENTS.map(skewed)),
  'each event twice': TEXT + TEXT,
  'gzip, in two members': Buffer.concat(halves.map((half) => gzipSync(linesOf(half)))),
  'CRLF, blank lines and a byte-order mark': `\uFEFF${TEXT.replaceAll('\n', '\r\n\r\n')}`,
  "PowerShell's UTF-16": Buffer.from(`\uFEFF${pretty(EVENTS)}`, 'utf16le'),
  'jq .': EVENTS.map(pretty).join('\n'),
  'jq -sc .': JSON.stringify(EVENTS),
  "a webhook backend's lists": linesOf(halves.map((items) => ({ kind: 'EventList', metadata: {}, items }))),
  'oc adm node-logs': linesOf(EVENTS.map((event) => `master-0 ${JSON.stringify(event)}`)),
  'aws logs filter-log-events': pretty({
    events: EVENTS.map(cloudWatchRecord),
    searchedLogStreams: [],
  }),
  'aws logs get-query-results': pretty({
    results: NEWEST_FIRST.map((event) => [{ field: '@message', value: JSON.stringify(event) }]),
    status: 'Complete',
  }),
  "CloudWatch's export to S3": gzipSync(
    linesOf(EVENTS.map((event) => `${event.stageTimestamp} ${JSON.stringify(event)}`)),
  ),
  "CloudWatch's deliveries, end to end": halves
    .map((half) => JSON.stringify({ subscriptionFilters: ['all'], logEvents: half.map(cloudWatchRecord) }))
    .join(''),
  "Azure's storage account": linesOf(EVENTS.map(azureRecord)),
  "Azure's Event Hubs": linesOf(halves.map((half) => ({ records: half.map(azureRecord) }))),
  'AKSAudit rows, with columns as text': pretty(NEWEST_FIRST.map((event) => aksRow(event))),
  'AKSAudit rows, with columns as objects': pretty(EVENTS.map((event) => aksRow(event, (cell) => cell))),
  'YAML documents': EVENTS.map((event) => stringify(event)).join('---\n'),
  'an EventList as YAML': stringify({ apiVersion: 'audit.k8s.io/v1', kind: 'EventList', items: EVENTS }),
  'a YAML list': stringify(EVENTS),
  'gcloud logging read --format json': pretty(NEWEST_FIRST.map(cloudLoggingEntry)),
  'gcloud logging read': NEWEST_FIRST.map((event) => `---\n${stringify(cloudLoggingEntry(event))}`).join(''),
};

const expected = await audited(TEXT);

t.test('the plain log', async (t) => {
  t.match(expected, {
    startedAt: '2026-03-01T22:00:00.000Z',
    seconds: 23,
    writes: 24,
    looping: [{ object: { name: 'subject' }, loops: [{ rule: 'oscillation', paths: [{ path: '/data/mode' }] }] }],
  });
});

for (const [title, content] of Object.entries(FORMS)) {
  t.test(title, async (t) => t.same(await audited(content), expected));
}

t.test("each API server's file, and standard input; nothing is left on disk", async (t) => {
  const [first, second, input] = [0, 1, 2].map((server) => linesOf(EVENTS.filter((_, turn) => turn % 3 === server)));
  const env = { TMPDIR: scratch() };
  const args = ['audit', fileWith(first), fileWith(''), '-', fileWith(gzipSync(second)), '-o', 'json'];
  const { stdout } = await deadband(args, { input: gzipSync(input), env });
  t.same(JSON.parse(stdout), expected);
  t.same(readdirSync(env.TMPDIR), []);
});

t.test('a folder is read with all that is under it, and a file that is no log is noted', async (t) => {
  const folder = scratch();
  mkdirSync(join(folder, '2026/03'), { recursive: true });
  writeFileSync(join(folder, 'audit.log'), linesOf(halves[0]));
  writeFileSync(join(folder, '2026/03/delivery-1'), gzipSync(gzipSync(linesOf(halves[1]))));
  writeFileSync(join(folder, '.index'), 'hidden');
  symlinkSync(folder, join(folder, '2026/again'));
  const result = async () => JSON.parse((await deadband(['audit', folder, '-o', 'json'])).stdout);
  t.same(await result(), expected);
  writeFileSync(join(folder, 'README'), 'Last night\nfrom two servers\n');
  writeFileSync(join(folder, 'bad.gz'), BAD_ARCHIVE);
  const { notes, ...rest } = await result();
  t.same({ ...rest, notes: notes.slice(2) }, expected);
  t.match(notes, [/1 file to the end\. See .*bad\.gz: invalid/, /2 records .*The first is .*README:1: it is not JSON/]);
});

t.test('a last event that is cut off is skipped, with a note', async (t) => {
  const { writes, notes } = await audited(gzipSync(TEXT, { level: 0 }).subarray(0, -40));
  t.match({ writes, notes }, { writes: 23, notes: [/Could not read 1 record.*audit\.log:24: it is cut off/] });
});

t.test('with no event at all, it fails with the file, line and cause', async (t) => {
  const mistakes = [
    [pretty({ kind: 'List', items: [configMap()] }), /no audit event in .*bad\.log:4: it holds no audit event/],
    ['TimeGenerated,Verb\n2026-03-01,get\n', /no audit event in .*bad\.log:1: it is not JSON/],
    [BAD_ARCHIVE, /no audit event in .*bad\.log: invalid/],
    ['', /there is no audit event in .*bad\.log/],
  ];
  for (const [content, stderr] of mistakes) {
    t.match(await deadband(['audit', fileWith(content, 'bad.log')]), { code: 2, stdout: /^$/, stderr });
  }
  t.match(await deadband(['audit', fileWith(TEXT), 'absent.log']), { code: 2, stderr: 'cannot read absent.log' });
  t.match(await deadband(['audit', scratch()]), { code: 2, stderr: 'there is no audit event' });
});

t.test('a failed run leaves no page, and keeps an earlier one', async (t) => {
  const folder = scratch();
  const earlier = fileWith('earlier', 'page.html');
  for (const page of [join(folder, 'page.html'), earlier]) {
    t.match(await deadband(['audit', 'absent.log', '--html', page]), { code: 2 });
  }
  t.same(readdirSync(folder), []);
  t.equal(readFileSync(earlier, 'utf8'), 'earlier');
});

t.test('--since and --until', async (t) => {
  t.match(await audited(TEXT, '--since', '2026-03-01T23:00:04+01:00', '--until', '2026-03-01 22:00:06'), {
    startedAt: '2026-03-01T22:00:04.000Z',
    writes: 3,
    looping: { length: 0 },
  });
  const withFlags = (...flags) => deadband(['audit', fileWith(TEXT), ...flags]);
  t.match(await withFlags('--since', '1h'), {
    code: 2,
    stderr: 'runs from 2026-03-01T22:00:00Z to 2026-03-01T22:00:23Z',
  });
  t.match(await withFlags('--since', '1h', '--until', '2h'), { code: 2, stderr: '--since is later than --until' });
  t.match(await withFlags('--until', '2026-02-30'), { code: 2, stderr: 'Give a time such as' });
});
