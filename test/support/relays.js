// Stand-ins for what sits between an API server and the replicas.
import { once } from 'node:events';
import https from 'node:https';
import net from 'node:net';
import { buffer } from 'node:stream/consumers';
import { issueDisposable } from '../../dist/cluster/certificates/issue.js';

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

/** An HTTPS server on loopback. `handle(request, body, response)` answers each call. */
export async function startHttpsServer(handle) {
  const { ca, ...pair } = await issueDisposable(['127.0.0.1'], 3_600_000);
  const server = https.createServer({ ...pair, keepAliveTimeout: 120_000 }, (request, response) => {
    buffer(request)
      .then((body) => handle(request, body, response))
      .catch(() => response.destroy());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `https://127.0.0.1:${server.address().port}`,
    ca: () => ca,
    stop: () => server.close().closeAllConnections(),
  };
}

/** Gives each call to a replica chosen at random, which a connection-level Service would do only now and then. */
export function startSpreader(replicas) {
  const agents = replicas.map((replica) => new https.Agent({ ca: replica.ca(), keepAlive: true }));
  return startHttpsServer(async (request, body, response) => {
    const index = Math.floor(Math.random() * replicas.length);
    const { text } = await replicas[index].post(body, request.url, { agent: agents[index] });
    response.setHeader('content-type', 'application/json').end(text);
  });
}
