// The page's table of clients.
import type { ClientCost } from '../../clients/costs.js';
import { clientName } from './client-culprits.js';
import { clientsTitle, requestsOf, verbsOf } from './clients-text.js';
import { markup, type Markup } from './markup.js';
import { codeLines } from './page-culprits.js';
import { percent } from './wording.js';

const MAX_ROWS = 25;

function row(client: ClientCost, index: number): Markup {
  const { requestTimeShare: share, requests, errors, events, commonest } = client;
  return markup`<tr><td class="number">${share !== undefined && markup`${percent(share)}<meter value="${share.toFixed(3)}"></meter>`}</td>
<td><details${index === 0 && markup` open`}><summary>${clientName(client)}</summary>${verbsOf(client)}${codeLines(commonest.map(requestsOf))}</details></td>
<td class="number">${requests}</td><td class="number">${errors}</td><td class="number">${events}</td></tr>`;
}

export function clientsPart(clients: readonly ClientCost[]): Markup | undefined {
  if (clients.length === 0) return undefined;
  return markup`<h2>${clientsTitle(clients)}</h2><div class="scroll"><table id="clients">
<tr><th class="number">Time</th><th>Client, and its commonest requests</th><th class="number">Requests</th>
<th class="number">Errors</th><th class="number">Events</th></tr>
${clients.slice(0, MAX_ROWS).map(row)}</table></div>`;
}
