/**
 * Answers a sender at once, and with the cause, while the store refuses writes. Otherwise its
 * request would wait for a commit that cannot succeed until someone has mended something.
 */
import type { Health } from '../services/store/health.ts';
import type { Resource } from './context.ts';
import { Problem, toProblem } from './problem.ts';

function refusal(fault: Error, outcome: string): Problem {
  return new Problem(toProblem(fault).code, `${fault.message}; ${outcome}`);
}

async function unlessRefused(health: Health, work: () => unknown): Promise<unknown> {
  const { writeFault } = health;
  if (writeFault) throw refusal(writeFault, 'nothing was stored');
  let stopListening = (): void => {};
  const refused = new Promise<never>((_, reject) => {
    stopListening = health.onWriteFault((fault) =>
      reject(refusal(fault, 'this message is queued, and may still be stored')),
    );
  });
  try {
    return await Promise.race([work(), refused]);
  } finally {
    stopListening();
  }
}

/** Guards a resource whose POST routes store what they are sent. */
export function writing(resource: Resource): Resource {
  return (app, context, done) => {
    app.addHook('onRoute', (route) => {
      if (route.method !== 'POST') return;
      const { handler } = route;
      route.handler = function (request, reply) {
        return unlessRefused(context.store.health, () => handler.call(this, request, reply));
      };
    });
    resource(app, context, done);
  };
}
