// `node bench/list-storm.js [SECONDS]`: a storm of lists on a real API server, before and after its suggested FlowSchema.
import { audited, auditing } from '../test/support/audit.js';
import { startControlPlane } from '../test/support/control-plane.js';
import { applyFlowControl, fillWithConfigMaps, keepSending, serviceAccount } from '../test/support/readers.js';

const SECONDS = Number(process.argv[2] ?? 30);
const LISTS_AT_ONCE = 24;
const CONFIG_MAPS = 50;
const LEASES = '/apis/coordination.k8s.io/v1/namespaces/default/leases';

const log = auditing([{ level: 'Metadata' }]);
const plane = await startControlPlane({ apiServerFlags: log.apiServerFlags });
const reader = await serviceAccount(plane, 'reader');
const other = await serviceAccount(plane, 'other');
const path = await fillWithConfigMaps(plane, 'default', CONFIG_MAPS);
await reader.send('POST', LEASES, { metadata: { name: 'lock' } });
const list = () => reader.drain(path);

const PROBES = {
  "another client's get": () => other.send('GET', `${path}/bulk-1`),
  "another client's write": () => other.send('PATCH', `${path}/bulk-2`, { data: { at: String(Date.now()) } }),
  "the reader's write": () => reader.send('PATCH', `${path}/bulk-3`, { data: { at: String(Date.now()) } }),
  "the reader's Lease": () => reader.send('PATCH', `${LEASES}/lock`, { spec: { holderIdentity: String(Date.now()) } }),
};

function summaryOf(answers) {
  const times = answers.map(({ ms }) => Math.round(ms)).sort((a, b) => a - b);
  const at = (share) => times[Math.floor(share * (times.length - 1))];
  const failed = answers.filter(({ status }) => status !== 200).length;
  return `median ${at(0.5)} ms, 90th percentile ${at(0.9)} ms; ${answers.length} sent, ${failed} failed`;
}

async function measure(title, workers, seconds) {
  const [lists, ...probes] = await Promise.all([
    keepSending(list, { seconds, workers }),
    ...Object.values(PROBES).map((send) => keepSending(send, { seconds, gapMs: 250 })),
  ]);
  console.log(title);
  Object.keys(PROBES).forEach((name, index) => console.log(`  ${name}: ${summaryOf(probes[index])}`));
  if (workers > 0) console.log(`  the reader's lists: ${summaryOf(lists)}`);
}

await measure('no storm', 0, 5);
await measure(`${LISTS_AT_ONCE} lists at once`, LISTS_AT_ONCE, SECONDS);
const [{ policy }] = (await audited(await log.lines(plane.admin))).culprits;
await applyFlowControl(plane, policy, list);
await measure('the same, with the FlowSchema', LISTS_AT_ONCE, SECONDS);
reader.close();
other.close();
await plane.stop();
