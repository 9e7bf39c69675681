/** A modal dialog, open for as long as it is rendered. The browser keeps the focus inside it. */
import { X } from 'lucide-preact';
import type { ComponentChildren, VNode } from 'preact';
import { useId, useLayoutEffect, useRef } from 'preact/hooks';
import { useAction } from '../api/use-query.ts';
import { Button } from './button.tsx';
import { Notice, sentence } from './states.tsx';
import { toast } from './toast.tsx';

interface DialogProps {
  title: string;
  onClose: () => void;
  /** Makes it a form. The dialog closes once this succeeds, and shows the error if it throws. */
  onSubmit?: () => unknown;
  submitLabel?: string;
  submitDisabled?: boolean;
  /** A confirmation of something that cannot be undone. */
  danger?: boolean;
  wide?: boolean;
  children: ComponentChildren;
}

export function Dialog(props: DialogProps): VNode {
  const { title, onClose, onSubmit, submitLabel = 'Save', danger, wide, children } = props;
  const element = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  const submit = useAction(async () => {
    const dialog = element.current!;
    try {
      await onSubmit?.();
    } catch (error) {
      // The user has closed it meanwhile, and must still hear of the failure.
      if (!dialog.open) toast(sentence(error as Error), 'danger');
      throw error;
    }
    if (dialog.isConnected) onClose();
  });
  useLayoutEffect(() => {
    const dialog = element.current!;
    const opener = document.activeElement as HTMLElement | null;
    dialog.showModal();
    dialog.querySelector<HTMLElement>('.dialog-body :is(input, select, textarea)')?.focus();
    return () => {
      dialog.close();
      opener?.focus();
    };
  }, []);
  const handled = (then: () => void) => (event: Event) => {
    // A dialog may be inside another, and a file input's own `cancel` bubbles.
    if (event.target !== event.currentTarget) return;
    event.preventDefault();
    then();
  };
  return (
    <dialog
      ref={element}
      class={wide ? 'dialog wide' : 'dialog'}
      aria-labelledby={titleId}
      onCancel={handled(onClose)}
    >
      <form onSubmit={handled(() => onSubmit && submit.run())}>
        <div class="dialog-head">
          <h2 id={titleId} class="grow">
            {title}
          </h2>
          <Button variant="ghost" icon={X} label="Close" onClick={onClose} />
        </div>
        <div class="dialog-body stack">
          {children}
          {submit.error && <Notice tone="danger">{sentence(submit.error)}</Notice>}
        </div>
        {onSubmit && (
          <div class="dialog-foot row">
            <Button onClick={onClose}>Cancel</Button>
            <Button
              submit
              variant={danger ? 'danger' : 'primary'}
              busy={submit.busy}
              disabled={props.submitDisabled}
            >
              {submitLabel}
            </Button>
          </div>
        )}
      </form>
    </dialog>
  );
}
