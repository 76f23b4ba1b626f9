// The costliest clients, in the words that the terminal and the page share, and as the terminal shows them.
import type { ClientCost, RequestCount } from '../../clients/costs.js';
import type { Palette } from '../palette.js';
import { counted, printable } from '../text.js';
import { clientName } from './client-culprits.js';
import { percent } from './wording.js';

const MAX_CLIENTS = 10;
const MAX_REQUESTS = 3;

export const verbsOf = ({ verbs }: ClientCost): string =>
  Object.entries(verbs)
    .map(([verb, count]) => `${count} ${verb}`)
    .join(', ');

export function requestsOf({ verb, resource, requests, errors, example }: RequestCount): string {
  const what = resource ? `${verb} ${resource}` : verb;
  const place = example.slice(what.length);
  return `${requests} ${what}${errors > 0 ? ` (${errors} failed)` : ''}${place && `, for example${place}`}`;
}

function clientLines(client: ClientCost, paint: Palette): string[] {
  const { requests, requestTimeShare, errors, events, commonest } = client;
  const facts = [
    `${counted(requests, 'request')} (${verbsOf(client)})`,
    ...(errors > 0 ? [counted(errors, 'error')] : []),
    ...(events > 0 ? [counted(events, 'Event')] : []),
  ];
  const share = requestTimeShare === undefined ? '' : percent(requestTimeShare);
  return [
    `   ${share.padStart(4)}  ${printable(clientName(client))}`,
    `         ${printable(facts.join(', '))}`,
    ...commonest.slice(0, MAX_REQUESTS).map((count) => `         ${paint.dim(printable(requestsOf(count)))}`),
  ];
}

export const clientsTitle = ([first]: readonly ClientCost[]): string =>
  `Clients, by ${first?.requestTimeShare === undefined ? 'number of requests' : 'share of request time'}`;

export function clientsText(clients: readonly ClientCost[], paint: Palette): string[] {
  if (clients.length === 0) return [];
  const more = clients.length > MAX_CLIENTS ? [`   These are the first ${MAX_CLIENTS}; -o json has more.`] : [];
  const lines = clients.slice(0, MAX_CLIENTS).flatMap((client) => clientLines(client, paint));
  return [paint.bold(clientsTitle(clients)), ...lines, ...more, ''];
}
