// A replica that dies leaves its entries in the reports, and a steady entry is never rewritten. So after a start, and
// after news, a replica marks one entry of each other replica as `asked`. One that then writes nothing has gone.
import { isDeepStrictEqual } from 'node:util';
import { isLive, type ReplicaEntry, type Report } from '../../report/report-resource.js';

/** A replica that was heard this lately is not asked yet. An answer takes a second or two. */
const WAIT_MS = { beforeAsking: 10_000, forAnswer: 8000, forOwnWrite: 2000, whenShutOut: 60_000 };

interface Peer {
  heardAt: number;
  askingAt: number;
  askedAt?: number;
  isGone?: boolean;
}

const keyOf = ({ metadata: { namespace = '', name } }: Report): string => `${namespace}/${name}`;

function timeAnswer(peer: Peer, isAsked: boolean, now: number): void {
  peer.askedAt = isAsked ? (peer.askedAt ?? now) : undefined;
  peer.isGone ||= now - (peer.askedAt ?? now) > WAIT_MS.forAnswer;
}

export class RollCall {
  private peers = new Map<string, Peer>();
  private versions?: Map<string, Report>;
  private newsAt = -Infinity;
  /** An entry with this replica's name in any other report is from before a restart. */
  private readonly written = new Set<string>();

  constructor(private readonly replica: string) {}

  /** To be given all reports, before each round of writes. */
  observe(reports: readonly Report[], now: number): void {
    const [peers, asked] = [new Map<string, Peer>(), new Set<string>()];
    for (const report of reports) {
      for (const entry of report.replicas ?? []) {
        const peer = peers.get(entry.name) ?? this.peers.get(entry.name) ?? { heardAt: -Infinity, askingAt: -Infinity };
        peers.set(entry.name, peer);
        if (entry.asked) asked.add(entry.name);
        else if (this.isRewritten(entry, report)) Object.assign(peer, { heardAt: now, askedAt: now, isGone: false });
      }
    }
    for (const [name, peer] of peers) timeAnswer(peer, asked.has(name), now);
    const versions = new Map(reports.map((report) => [keyOf(report), report]));
    for (const key of this.versions?.keys() ?? []) if (!versions.has(key)) this.written.delete(key);
    [this.peers, this.versions] = [peers, versions];
  }

  /** Whether the report was there when this round began, or this replica has written it since. */
  knows(report: Report): boolean {
    return this.versions?.has(keyOf(report)) === true;
  }

  /** An answer may come before the next round, and shows only beside the version that had the question. */
  noteWrite(report: Report, isNews: boolean, now: number): void {
    this.versions?.set(keyOf(report), report);
    if (!isNews) return;
    this.written.add(keyOf(report));
    this.newsAt = now;
  }

  /** This replica has news for a report that is full. It asks those in there that it has not heard for a while. */
  noteShutOut({ replicas = [] }: Report, now: number): void {
    const isSilent = ({ name }: ReplicaEntry): boolean =>
      now - (this.peers.get(name)?.heardAt ?? now) > WAIT_MS.whenShutOut;
    if (replicas.some(isSilent)) this.newsAt = now;
  }

  /** The report's entries without the dead ones, with this replica's answer, and with its questions if it `mayAsk`. */
  entriesOf<Entry extends ReplicaEntry>(report: Report<Entry>, mayAsk: boolean, now: number): Entry[] {
    return (report.replicas ?? []).flatMap((entry) => {
      const isOwn = entry.name === this.replica;
      const peer = isOwn ? undefined : this.peers.get(entry.name);
      const isDead = isOwn ? !this.written.has(keyOf(report)) : peer?.isGone;
      if (isDead && (isLive(entry) || entry.asked)) return [];
      if (isOwn && entry.asked) return { ...entry, asked: undefined };
      if (!peer || !mayAsk || !isLive(entry) || !this.isInDoubt(peer, now)) return entry;
      peer.askingAt = now;
      return { ...entry, asked: true };
    });
  }

  private isInDoubt({ heardAt, askedAt, askingAt }: Peer, now: number): boolean {
    const isDue = now - heardAt > WAIT_MS.beforeAsking && now - askingAt > WAIT_MS.forOwnWrite;
    return askedAt === undefined && heardAt <= this.newsAt + WAIT_MS.forOwnWrite && isDue;
  }

  private isRewritten(entry: ReplicaEntry, report: Report): boolean {
    const earlier = this.versions?.get(keyOf(report));
    if (!this.versions || earlier === report) return false;
    return !isDeepStrictEqual(
      entry,
      earlier?.replicas?.find(({ name }) => name === entry.name),
    );
  }
}
