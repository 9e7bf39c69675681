/** Edits that move or remove history. A long one goes on as a job, which is followed to its end. */
import { ApiError, get, request, type RequestOptions } from '../../api/client.ts';

const POLL_MS = 1_000;

export async function edit(method: string, route: string, options: RequestOptions): Promise<void> {
  const accepted = await request<{ job: string } | undefined>(method, route, options);
  while (accepted) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    const job = await get<{ state: string; error: string | null }>(
      `jobs/edit/${encodeURIComponent(accepted.job)}`,
    ).catch((error: unknown) => {
      // The job is on disk, and outlasts a restart.
      if (!(error instanceof ApiError && error.transient)) throw error;
    });
    if (job?.state === 'done') return;
    if (job?.state === 'failed')
      throw new Error(`${job.error ?? 'it failed'}; System can retry it`);
  }
}
