/** A client of GET /live that keeps what it gets. */
import { once } from 'node:events';
import { get, type IncomingMessage } from 'node:http';
import { expect, onTestFinished } from 'vitest';

export async function openStream(httpUrl: string, query = '') {
  const request = get(`${httpUrl}/api/v1/live?${query}`, { agent: false });
  const [response] = (await once(request, 'response')) as [IncomingMessage];
  onTestFinished(() => void request.destroy());
  expect(response.statusCode).toBe(200);
  const events: { name: string; data: string }[] = [];
  let rest = '';
  response.setEncoding('utf8').on('error', () => {});
  response.on('data', (text: string) => {
    const blocks = (rest + text).split('\n\n');
    rest = blocks.pop()!;
    for (const block of blocks) {
      const [, name = 'message', data] = /^(?:event: (\w+)\n)?data: ([^\n]*)$/.exec(block) ?? [];
      if (data !== undefined) events.push({ name, data });
    }
  });
  const texts = (name = 'message') => events.filter((e) => e.name === name).map((e) => e.data);
  const items = (name?: string) => texts(name).map((data) => JSON.parse(data));
  const values = () => items().map(({ value }) => value);
  return {
    response,
    texts,
    items,
    values,
    /** Waits for a reading with this value, and gives the values of all so far. */
    async until(value: unknown) {
      await expect.poll(values, { interval: 10 }).toContain(value);
      return values();
    },
  };
}
