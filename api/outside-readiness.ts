/** Makes `/readyz` fail while no messages can come from an outside broker. */
import type { FastifyInstance } from 'fastify';
import { Problem } from './problem.ts';

export function requireOutsideBrokers(app: FastifyInstance, faults: () => string[]): void {
  app.addHook('onRequest', (request, _reply, done) => {
    const found = request.routeOptions.url === '/readyz' ? faults() : [];
    done(found.length > 0 ? new Problem('broker_unavailable', found.join('; ')) : undefined);
  });
}
