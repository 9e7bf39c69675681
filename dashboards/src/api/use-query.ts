/** Reads for components: they refresh, retry, and start again when the server comes back. */
import { useCallback, useEffect, useRef, useState } from 'preact/hooks';
import { ApiError } from './client.ts';
import { connected } from './connection.ts';

const RETRY_MS = 3_000;

export interface QueryState<T> {
  /** Stays while a refresh runs or fails. */
  data: T | undefined;
  error: Error | undefined;
  /** Nothing has come yet for these keys. */
  loading: boolean;
  reload: () => void;
}

export interface QueryOptions {
  /** Loads again this long after each answer, while the page is visible. */
  refreshMs?: number | undefined;
  /** Keeps the data of the keys before until the new data is here. */
  keep?: boolean;
}

interface Answer<T> {
  key: string;
  data?: T | undefined;
  error?: Error;
}

/** Calls `load` whenever `keys`, compared as JSON, change. */
export function useQuery<T>(
  load: (signal: AbortSignal) => Promise<T>,
  keys: readonly unknown[],
  { refreshMs, keep = false }: QueryOptions = {},
): QueryState<T> {
  const key = JSON.stringify(keys);
  const [answer, setAnswer] = useState<Answer<T>>();
  const current = useRef({ load, refreshMs, run: () => {} });
  Object.assign(current.current, { load, refreshMs });

  useEffect(() => {
    let abort = new AbortController();
    let timer: ReturnType<typeof setTimeout> | undefined;
    let overdue = false;
    const later = (ms: number | undefined): void => {
      if (ms !== undefined)
        timer = setTimeout(() => (document.hidden ? (overdue = true) : run()), ms);
    };
    function run(): void {
      clearTimeout(timer);
      abort.abort();
      abort = new AbortController();
      overdue = false;
      const { signal } = abort;
      current.current.load(signal).then(
        (data) => {
          if (signal.aborted) return;
          setAnswer({ key, data });
          // After the redraw, which may have changed the interval to suit the answer.
          timer = setTimeout(() => later(current.current.refreshMs));
        },
        (error: Error) => {
          if (signal.aborted) return;
          const transient = error instanceof ApiError && error.transient;
          setAnswer((old) => ({
            key,
            error,
            data: transient && old?.key === key ? old.data : undefined,
          }));
          later(transient ? RETRY_MS : current.current.refreshMs);
        },
      );
    }
    const onVisible = (): void => void (overdue && !document.hidden && run());
    document.addEventListener('visibilitychange', onVisible);
    const stopListening = connected.listen((isUp) => isUp && run());
    current.current.run = run;
    run();
    return () => {
      current.current.run = () => {};
      clearTimeout(timer);
      abort.abort();
      stopListening();
      document.removeEventListener('visibilitychange', onVisible);
    };
  }, [key, refreshMs === undefined]);

  const reload = useCallback(() => current.current.run(), []);
  const fresh = answer?.key === key;
  return {
    data: fresh || keep ? answer?.data : undefined,
    error: fresh ? answer.error : undefined,
    loading: !fresh,
    reload,
  };
}

export interface Action<A extends unknown[]> {
  /** Never throws: a failure shows in `error`. */
  run: (...parameters: A) => void;
  busy: boolean;
  error: Error | undefined;
}

/** A write that the user sets off. It does not run twice at once. */
export function useAction<A extends unknown[]>(
  act: (...parameters: A) => Promise<unknown>,
): Action<A> {
  const [state, setState] = useState<{ busy: boolean; error?: Error }>({ busy: false });
  const running = useRef(false);
  async function run(parameters: A): Promise<void> {
    if (running.current) return;
    running.current = true;
    setState({ busy: true });
    try {
      await act(...parameters);
      setState({ busy: false });
    } catch (error) {
      setState({ busy: false, error: error as Error });
    }
    running.current = false;
  }
  return { run: (...parameters) => void run(parameters), busy: state.busy, error: state.error };
}
