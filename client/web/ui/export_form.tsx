// Writes the scene as edited: with its light as a bake folder, or alone as a .glb file.
import { useState } from 'preact/hooks';
import type { Editor } from '../model/editor';
import { messageOf } from '../wire/bridge';
import type { Quality } from '../wire/messages';

const CONTENTS: Record<Quality, string> = {
  final: 'A bake folder, once the light is final',
  preview: 'A bake folder, with the light as it is now',
  none: 'The scene alone, as a .glb file',
};

interface Outcome {
  isBusy?: boolean;
  isTaken?: boolean;
  failure?: string;
}

function Remarks({ outcome: { isBusy, isTaken, failure }, waits }: { outcome: Outcome; waits: boolean }) {
  return (
    <>
      {waits && (
        <p class="caution">The light is not final yet, so the export {isBusy ? 'is waiting' : 'will wait'} for it.</p>
      )}
      {isTaken && (
        <p class="caution" role="alert">
          An earlier export is there. Replace it, or give another name.
        </p>
      )}
      {failure && (
        <p class="failure" role="alert">
          {failure}
        </p>
      )}
    </>
  );
}

/** Whatever is changed in the form takes back the consent to replace. */
function useExport(editor: Editor) {
  const { state } = editor.session;
  const [quality, setQuality] = useState<Quality>(state?.goal ?? 'final');
  const [paths, setPaths] = useState({ Folder: editor.exportFolder, File: `${editor.exportFolder}.glb` });
  const [outcome, setOutcome] = useState<Outcome>({});
  const noun = quality === 'none' ? 'File' : 'Folder';
  const choose = (next: Quality) => {
    setQuality(next);
    setOutcome({});
  };
  const type = (path: string) => {
    setPaths({ ...paths, [noun]: path });
    setOutcome({});
  };
  const submit = (event: Event) => {
    event.preventDefault();
    setOutcome({ isBusy: true });
    editor.export(paths[noun], quality, outcome.isTaken === true).then(
      (isDone) => {
        if (!isDone) setOutcome({ isTaken: true });
        else if (editor.choices.dialog === 'export') editor.choose({ dialog: undefined });
      },
      (error: unknown) => {
        setOutcome({ failure: messageOf(error) });
        if (editor.choices.dialog !== 'export') editor.notify('Nothing was exported', 'error', messageOf(error));
      },
    );
  };
  return { quality, noun, path: paths[noun], outcome, choose, type, submit };
}

export function ExportForm({ editor }: { editor: Editor }) {
  const { description, state } = editor.session;
  const { quality, noun, path, outcome, choose, type, submit } = useExport(editor);
  const offered = Object.entries(CONTENTS).filter(([name]) => name !== 'final' || state?.goal !== 'preview');
  return (
    <form onSubmit={submit}>
      <select
        aria-label="Contents"
        value={quality}
        disabled={outcome.isBusy}
        onChange={({ currentTarget }) => choose(currentTarget.value as Quality)}
      >
        {offered.map(([name, text]) => (
          <option value={name}>{text}</option>
        ))}
      </select>
      <input
        type="text"
        aria-label={noun}
        autofocus
        required
        spellcheck={false}
        value={path}
        readOnly={outcome.isBusy}
        onInput={({ currentTarget }) => type(currentTarget.value)}
      />
      <small>Relative to {description.folder}, unless it starts with / or ~</small>
      <Remarks outcome={outcome} waits={quality === 'final' && state?.held?.quality !== 'final'} />
      <button type="submit" class="button primary" disabled={outcome.isBusy}>
        {outcome.isBusy ? 'Exporting…' : outcome.isTaken ? 'Replace' : 'Export'}
      </button>
    </form>
  );
}
