/** A write that has no form to show its failure in, such as one from a menu: a toast tells of it. */
import { sentence } from './states.tsx';
import { toast } from './toast.tsx';

export function attempt(write: Promise<unknown>, done: string, then: () => void): void {
  void write
    .then(
      () => toast(done),
      (error: Error) => toast(sentence(error), 'danger'),
    )
    .then(then);
}
