// Stand-ins for what sits between an API server and the replicas.
import { once } from 'node:events';
import https from 'node:https';
import net from 'node:net';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { open } from './http.js';

/** A TCP forwarder, like a Service. Each connection goes to the port that `pickPort` gives, or is refused. */
export async function startForwarder(host, port, pickPort) {
  const pairs = new Set();
  const server = net.createServer({ noDelay: true }, (client) => {
    const target = pickPort();
    if (!target) return client.destroy();
    const pair = [client, net.connect({ port: target, host: '127.0.0.1', noDelay: true })];
    pairs.add(pair);
    for (const [from, to] of [pair, pair.toReversed()]) {
      from
        .on('error', () => to.destroy())
        .on('close', () => pairs.delete(pair))
        .pipe(to);
    }
  });
  await once(server.listen(port, host), 'listening');
  const cut = () => [...pairs].flat().forEach((socket) => socket.destroy());
  return {
    port: server.address().port,
    /** Drops every open connection. */
    cut,
    /** Leaves the open connections up, but lets nothing through them. */
    stall: () => [...pairs].flat().forEach((socket) => socket.unpipe().pause()),
    stop() {
      server.close();
      cut();
    },
  };
}

/** An address that hangs up on every caller. Unlike a port that is merely free, no other test can come to own it. */
export async function startDeadEnd() {
  const { port, stop } = await startForwarder('127.0.0.1', 0, () => undefined);
  return { url: `https://127.0.0.1:${port}`, stop };
}

/** Loaded on demand, so that tests which treat the product as a black box import none of it. */
const newIdentity = async () =>
  (await import('../../dist/cluster/certificates/issue.js')).issueDisposable(['127.0.0.1'], 3_600_000);

/** An HTTPS server on loopback. `handle(request, body, response)` answers each call. */
export async function startHttpsServer(handle, identity) {
  const { ca, ...pair } = identity ?? (await newIdentity());
  const server = https.createServer({ ...pair, keepAliveTimeout: 120_000 }, (request, response) => {
    buffer(request)
      .then((body) => handle(request, body, response))
      .catch(() => response.destroy());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `https://127.0.0.1:${server.address().port}`,
    ca: () => ca,
    cut: () => server.closeAllConnections(),
    stop: () => server.close().closeAllConnections(),
  };
}

/**
 * The API server as it is, except where `refusalOf(url, method)` gives a status, or a status and headers in a list.
 * `hasRelayed` searches its answers.
 */
export async function startApiProxy(cluster, refusalOf = () => undefined) {
  let [relayed, isOut] = ['', false];
  const proxy = await startHttpsServer(async ({ url, method, headers }, body, response) => {
    if (isOut) return response.destroy();
    const refusal = refusalOf(url, method);
    if (refusal) return response.writeHead(...[refusal].flat()).end();
    const request = { method, headers: { ...headers, 'accept-encoding': 'identity' }, body, ca: cluster.ca };
    const answer = await open(`https://127.0.0.1:${cluster.port}${url}`, request);
    response.writeHead(answer.statusCode, answer.headers).flushHeaders();
    await pipeline(
      answer.on('data', (chunk) => (relayed += chunk)),
      response,
    );
  }, cluster.identity);
  return {
    ...proxy,
    kubeconfig: cluster.kubeconfigFor(cluster.adminToken, proxy.url),
    kubeconfigFor: (token) => cluster.kubeconfigFor(token, proxy.url),
    async outage(meanwhile) {
      isOut = true;
      proxy.cut();
      await meanwhile();
      isOut = false;
    },
    hasRelayed: (text) => relayed.includes(text),
  };
}

/**
 * Gives each call to the replica whose index `indexFor(request)` gives. By default that is one at random, which a
 * connection-level Service would do only now and then.
 */
export function startSpreader(replicas, indexFor) {
  const agents = replicas.map((replica) => new https.Agent({ ca: replica.ca(), keepAlive: true }));
  return startHttpsServer(async (request, body, response) => {
    const index = indexFor?.(JSON.parse(body).request) ?? Math.floor(Math.random() * replicas.length);
    const { text } = await replicas[index].post(body, request.url, { agent: agents[index] });
    response.setHeader('content-type', 'application/json').end(text);
  });
}
