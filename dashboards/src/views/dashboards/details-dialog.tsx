/** Asks for what a dashboard has besides its panels. */
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { Dialog } from '../../kit/dialog.tsx';
import { SelectField, TextField } from '../../kit/form.tsx';
import { type Dashboard, RANGE_DEFAULT, rangeOptions } from './types.ts';

export type Details = Pick<Dashboard, 'title' | 'description' | 'range'>;

interface DetailsProps {
  heading: string;
  submitLabel: string;
  details: Details;
  onSubmit: (details: Details) => unknown;
  onClose: () => void;
}

export function DetailsDialog({
  heading,
  submitLabel,
  details,
  onSubmit,
  onClose,
}: DetailsProps): VNode {
  const [title, setTitle] = useState(details.title);
  const [description, setDescription] = useState(details.description ?? '');
  const [range, setRange] = useState(details.range ?? RANGE_DEFAULT);
  return (
    <Dialog
      title={heading}
      submitLabel={submitLabel}
      onClose={onClose}
      onSubmit={() => onSubmit({ title, description: description || undefined, range })}
    >
      <TextField required label="Title" value={title} onChange={setTitle} />
      <TextField label="Description" value={description} onChange={setDescription} />
      <SelectField
        label="Time range"
        options={rangeOptions(details.range)}
        value={range}
        onChange={setRange}
      />
    </Dialog>
  );
}
