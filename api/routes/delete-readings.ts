/** DELETE /readings: removes a range of one sensor's readings. It works on a full disk too. */
import Type from 'typebox';
import type { Resource } from '../context.ts';
import { requireSensor } from '../names.ts';
import { name, parameters } from '../parameters.ts';
import { problems } from '../problem.ts';
import { parseRange, rangeParameters } from '../time-range.ts';

const schema = {
  operationId: 'deleteReadings',
  tags: ['Readings'],
  summary: "Delete a range of a sensor's readings",
  description: 'Both ends are required, so that no slip deletes a whole history.',
  querystring: parameters({
    device: name('The device, such as `plant/oven`.'),
    sensor: name('The sensor, such as `temp`.'),
    ...Type.Required(Type.Object(rangeParameters)).properties,
  }),
  response: {
    204: Type.Null({ description: 'The deletion is on disk.' }),
    ...problems(400, 404, 503),
  } as object,
};

export const deleteReadings: Resource = (app, { store, timezone }, done) => {
  app.delete('/readings', { schema }, async ({ query }, reply) => {
    const range = parseRange(query, timezone);
    await store.deleteReadings(await requireSensor(store, query.device, query.sensor), range);
    return reply.code(204).send();
  });
  done();
};
