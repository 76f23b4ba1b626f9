// Replicas behind one address, which are replaced as a Deployment's pods are.
import { Agent } from 'node:https';
import { electing } from './guarded-cluster.js';
import { startHttpsServer } from './relays.js';

const agents = new WeakMap();

/** Over a connection that stays open, as the API server's does. A handshake costs more than a review. */
export function postTo(replica, review) {
  if (!agents.has(replica)) agents.set(replica, new Agent({ ca: replica.ca(), keepAlive: true }));
  return replica.post(review, '/mutate', { agent: agents.get(replica) });
}

/** It starts with the cluster's own replicas. Each review goes to one of them at random. */
export async function startFleet(cluster) {
  const replicas = [...cluster.replicas];
  const post = (review) => postTo(replicas[Math.floor(Math.random() * replicas.length)], review);
  const server = await startHttpsServer(async (_, body, response) => {
    response.setHeader('content-type', 'application/json').end((await post(body)).text);
  });
  return {
    ...server,
    replicas,
    post,
    /** The oldest gets `signal` once its successor, which is started with `args`, is ready. */
    async replaceOldest(signal, args = []) {
      replicas.push(await cluster.startReplica([...electing(), ...args]));
      await replicas.shift().stop(signal);
    },
  };
}
