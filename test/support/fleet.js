// Replicas behind one address, which are replaced as a Deployment's pods are.
import { startHttpsServer } from './relays.js';

/** It starts with the cluster's own replicas. Each review goes to one of them at random. */
export async function startFleet(cluster) {
  const replicas = [...cluster.replicas];
  const post = (review) => replicas[Math.floor(Math.random() * replicas.length)].post(review);
  const server = await startHttpsServer(async (_, body, response) => {
    response.setHeader('content-type', 'application/json').end((await post(body)).text);
  });
  return {
    ...server,
    replicas,
    post,
    /** The oldest gets `signal` once its successor, which is started with `args`, is ready. */
    async replaceOldest(signal, args) {
      replicas.push(await cluster.startReplica(args));
      await replicas.shift().stop(signal);
    },
  };
}
