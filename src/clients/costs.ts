// What each client costs the API server. A client is a user and a program.
import { BoundedTable } from '../storage/bounded-table.js';
import { keyOfClient, recordsEvent, requestTimeOf, resourceName, titleOf, type Request } from './request.js';

/** One client's requests with one verb, to one resource. */
export interface RequestCount {
  readonly verb: string;
  /** Empty for paths such as `/openapi/v3`. */
  readonly resource: string;
  readonly requests: number;
  readonly errors: number;
  readonly requestSeconds: number;
  /** One of them. If over half are the same, it is that one. */
  readonly example: string;
}

export interface ClientCost {
  readonly user: string;
  readonly program: string;
  readonly requests: number;
  readonly verbs: Readonly<Record<string, number>>;
  /** The answers with a code from 400 up. */
  readonly errors: number;
  /** The Events that it created or counted up. */
  readonly events: number;
  /** The time that its requests took, without watches and streams. */
  readonly requestSeconds: number;
  /** That time as a share of all clients'. Nothing if the log doesn't show how long requests took. */
  readonly requestTimeShare?: number;
  readonly commonest: readonly RequestCount[];
}

interface Tally {
  requests: number;
  errors: number;
  ms: number;
}

/** One client's requests with one verb, to one resource. */
interface RequestType extends Tally {
  /** The candidate of a Boyer-Moore majority vote, and its lead. */
  example: Request;
  lead: number;
}

interface Client extends Tally {
  readonly user: string;
  readonly program: string;
  readonly verbs: Map<string, number>;
  readonly byType: BoundedTable<RequestType>;
  events: number;
}

export const MAX_CLIENTS = 2000;
const MAX_REQUEST_TYPES = 64;
const MAX_VERBS = 16;
const MAX_COMMONEST = 5;

const byRequests = ({ requests }: Tally): number => requests;

const secondsOf = (ms: number): number => Math.round(ms) / 1000;

function count(tally: Tally, request: Request): void {
  tally.requests++;
  tally.errors += Number(request.code >= 400);
  tally.ms += requestTimeOf(request);
}

function vote(ofType: RequestType, request: Request): void {
  if (ofType.lead === 0) ofType.example = request;
  const isSame = ofType.example.target === request.target && ofType.example.namespace === request.namespace;
  ofType.lead += isSame ? 1 : -1;
}

function newClient({ user, program }: Request): Client {
  const byType = new BoundedTable<RequestType>(MAX_REQUEST_TYPES, byRequests);
  return { user, program, requests: 0, errors: 0, ms: 0, events: 0, verbs: new Map(), byType };
}

const countOf = ({ example, requests, errors, ms }: RequestType): RequestCount => ({
  verb: example.verb,
  resource: resourceName(example),
  requests,
  errors,
  requestSeconds: secondsOf(ms),
  example: titleOf(example),
});

export class Costs {
  readonly all: Tally = { requests: 0, errors: 0, ms: 0 };
  /** A slow request weighs as much as many quick ones. */
  private readonly clients = new BoundedTable<Client>(MAX_CLIENTS, ({ requests, ms }) => requests + ms);

  get wasFull(): boolean {
    return this.clients.dropped > 0;
  }

  add(request: Request): void {
    const { verb, group, resource } = request;
    const client = this.clients.entry(keyOfClient(request), () => newClient(request));
    const ofType = client.byType.entry(`${verb} ${group} ${resource}`, () => ({
      requests: 0,
      errors: 0,
      ms: 0,
      example: request,
      lead: 0,
    }));
    count(this.all, request);
    count(client, request);
    count(ofType, request);
    vote(ofType, request);
    client.events += Number(recordsEvent(request));
    const ofVerb = client.verbs.get(verb) ?? 0;
    if (ofVerb > 0 || client.verbs.size < MAX_VERBS) client.verbs.set(verb, ofVerb + 1);
  }

  /** By request time, and then by the number of requests. */
  costliestFirst(): ClientCost[] {
    const clients = this.clients.heaviestFirst().sort((a, b) => b.ms - a.ms || b.requests - a.requests);
    return clients.map(({ user, program, requests, verbs, errors, events, ms, byType }) => ({
      user,
      program,
      requests,
      verbs: Object.fromEntries([...verbs].sort(([, a], [, b]) => b - a)),
      errors,
      events,
      requestSeconds: secondsOf(ms),
      requestTimeShare: this.all.ms > 0 ? ms / this.all.ms : undefined,
      commonest: byType.heaviestFirst().slice(0, MAX_COMMONEST).map(countOf),
    }));
  }
}
