// Parsers for flag values, and the flags that several commands share.
import { isIP } from 'node:net';
import { InvalidArgumentError, Option } from 'commander';
import type { ConnectOptions } from '../cluster/connection/kubeconfig.js';
import { parseLabelSelector } from '../cluster/registration/label-selector.js';
import { parseDateTime, parseMilliseconds } from '../diff/time.js';
import { messageOf } from '../report/text.js';

/** The longest wait that a timer can hold is just under 25 days. */
const MAX_WAIT_MS = 2 ** 31 - 1;

export function duration(text: string): number {
  const milliseconds = parseMilliseconds(text);
  if (milliseconds === undefined || milliseconds < 0)
    throw new InvalidArgumentError('Give a duration, such as 30s or 2m.');
  return milliseconds;
}

export function wait(text: string): number {
  if (duration(text) > MAX_WAIT_MS) throw new InvalidArgumentError('Give at most 596h.');
  return duration(text);
}

const LOOSE_TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(:[\d.]+)?)?(Z|[+-]\d\d:\d\d)?$/;

/** A time, in UTC unless it says otherwise, or a duration before now. */
export function pastTime(text: string): number {
  const ago = parseMilliseconds(text);
  if (ago !== undefined) return Date.now() - Math.abs(ago);
  const [, date = '', minutes = '00:00', seconds = ':00', zone = 'Z'] = LOOSE_TIME.exec(text) ?? [];
  const nanoseconds = parseDateTime(`${date}T${minutes}${seconds}${zone}`);
  if (nanoseconds !== undefined) return Number(nanoseconds / 1_000_000n);
  throw new InvalidArgumentError('Give a time such as 2025-01-31T22:00:00Z, or how long ago, such as 8h.');
}

export const integer =
  (min: number, max: number) =>
  (text: string): number => {
    if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from ${min} to ${max}.`);
  };

export const port = integer(0, 65_535);

export function host(text: string): string {
  if (isIP(text) || /^[a-z\d][a-z\d.-]*$/i.test(text)) return text;
  throw new InvalidArgumentError('Give an IP address or a host name, without a port.');
}

export function httpsUrl(text: string): URL {
  if (text.startsWith('https://') && URL.canParse(text)) return new URL(text);
  throw new InvalidArgumentError('Give a URL such as https://host.docker.internal:9443.');
}

export const listOf =
  <Choice extends string>(choices: readonly Choice[]) =>
  (text: string): Choice[] => {
    const items = text.split(',').map((item) => item.trim() as Choice);
    if (items.every((item) => choices.includes(item))) return items;
    throw new InvalidArgumentError(`Allowed choices are ${choices.join(', ')}.`);
  };

export const repeatable = (flags: string, description: string): Option =>
  new Option(flags, `${description} (repeatable)`).argParser((value, values?: string[]) => [...(values ?? []), value]);

export const policyOption = (): Option => repeatable('--policy <file>', 'a file or folder of policies to apply');

export const crdOption = (): Option =>
  repeatable('--crd <file>', 'a file or folder of CustomResourceDefinitions to take schemas from');

export const outputOption = (): Option =>
  new Option('-o, --output <format>', 'output format').choices(['text', 'json']);

export const showValuesOption = (): Option =>
  new Option('--show-values', "show every text, and not only those known to be harmless; a Secret's stay hidden");

function selector(text: string): string {
  try {
    parseLabelSelector(text);
    return text;
  } catch (error) {
    throw new InvalidArgumentError(`${messageOf(error)}.`);
  }
}

export const clusterOptions = (selected = 'objects'): Option[] => [
  new Option('--kubeconfig <file>', 'the kubeconfig to use, in place of KUBECONFIG or ~/.kube/config'),
  new Option('--context <name>', 'the kubeconfig context to use'),
  new Option('--cluster <name>', "the kubeconfig cluster to use, in place of the context's"),
  new Option('--user <name>', "the kubeconfig user to use, in place of the context's"),
  new Option('--as <user>', 'act as this user or service account'),
  repeatable('--as-group <group>', 'with --as, act as a member of this group'),
  new Option('-n, --namespace <name>', 'look at this namespace only'),
  new Option('-A, --all-namespaces', 'look at every namespace, and at cluster-scoped objects'),
  new Option(
    '-l, --selector <labels>',
    `look only at ${selected} whose labels match, such as app=web,tier!=db`,
  ).argParser(selector),
];

export interface ClusterFlags extends ConnectOptions {
  readonly namespace?: string;
  readonly allNamespaces?: boolean;
  readonly selector?: string;
}

export interface OutputFlags {
  readonly output?: 'text' | 'json';
}
