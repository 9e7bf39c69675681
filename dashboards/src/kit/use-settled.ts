/** A value that is being typed, once the typing pauses: for previews and filters that ask the server. */
import { useEffect, useState } from 'preact/hooks';

const PAUSE_MS = 250;

/** Values are compared as JSON. */
export function useSettled<T>(value: T): T {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), PAUSE_MS);
    return () => clearTimeout(timer);
  }, [JSON.stringify(value)]);
  return settled;
}
