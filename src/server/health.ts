import { fastify, type FastifyInstance } from 'fastify';
import type { Registry } from 'prom-client';

/** `/healthz`, `/readyz` and `/metrics`, over plain HTTP. `waitingFor` names what keeps the replica unready. */
export function healthServer(registry: Registry, waitingFor: () => string[]): FastifyInstance {
  const app = fastify({ forceCloseConnections: true });
  app.get('/healthz', () => 'ok\n');
  app.get('/readyz', (_request, reply) => {
    const missing = waitingFor();
    return missing.length === 0 ? 'ok\n' : reply.code(503).send(`waiting for ${missing.join(', ')}\n`);
  });
  app.get('/metrics', async (_request, reply) => reply.type(registry.contentType).send(await registry.metrics()));
  return app;
}
