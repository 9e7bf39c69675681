/** Reads dead letters again, and tells the user what became of them. */
import { request } from '../../api/client.ts';
import { formatCount, plural } from '../../kit/format.ts';
import { toast } from '../../kit/toast.tsx';

interface Replayed {
  stored: number;
  readings: number;
  ignored: number;
  failed: number;
}

export async function replay(filter: {
  topic?: string;
  reason?: string;
  ids?: string[];
}): Promise<void> {
  const { stored, readings, ignored, failed } = await request<Replayed>(
    'POST',
    'dead-letters/replay',
    { body: filter },
  );
  const parts = [
    stored > 0 && `Stored ${plural(readings, 'reading')} from ${plural(stored, 'dead letter')}.`,
    ignored > 0 &&
      `${formatCount(ignored)} gave no reading and ${ignored === 1 ? 'is' : 'are'} gone.`,
    failed > 0 && `${plural(failed, 'dead letter')} still cannot be read.`,
  ];
  toast(
    parts.filter(Boolean).join(' ') || 'There were no dead letters to replay.',
    failed > 0 ? 'warning' : 'good',
  );
}
