// The export, the list of shortcuts, and the bake's warnings.
import { X } from 'lucide-preact';
import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Editor } from '../model/editor';
import { messageOf } from '../wire/bridge';
import type { Command, Commands } from './commands';

const GESTURES = [
  ['Select; add to the selection', 'Click', 'Shift+Click'],
  ['Orbit', 'Drag'],
  ['Pan', 'Shift+Drag', 'Middle drag'],
  ['Zoom', 'Wheel'],
  ['Look around', 'Right drag'],
  ['Fly, while looking around', 'W A S D', 'Q E'],
  ['Fly faster', 'Shift'],
  ['Walk', '← ↑ → ↓'],
  ['Cancel a drag, or deselect', 'Esc'],
];

function Dialog({ editor, title, children }: { editor: Editor; title: string; children: ComponentChildren }) {
  const element = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => element.current?.showModal(), []);
  const close = () => editor.choose({ dialog: undefined });
  return (
    <dialog ref={element} class={editor.choices.dialog} aria-label={title} onClose={close}>
      <h2>
        {title}
        <button type="button" aria-label="Close" onClick={close}>
          <X />
        </button>
      </h2>
      {children}
    </dialog>
  );
}

function ExportForm({ editor }: { editor: Editor }) {
  const { description, state } = editor.session;
  const [folder, setFolder] = useState(editor.exportFolder);
  const [outcome, setOutcome] = useState<{ isBusy?: boolean; failure?: string }>({});
  const submit = (event: Event) => {
    event.preventDefault();
    setOutcome({ isBusy: true });
    editor.export(folder).then(
      () => editor.choices.dialog === 'export' && editor.choose({ dialog: undefined }),
      (error: unknown) => setOutcome({ failure: messageOf(error) }),
    );
  };
  return (
    <form onSubmit={submit}>
      <p>
        Writes the scene as edited, with its light maps and probes, as a bake folder. An earlier bake there is replaced.
      </p>
      <input
        type="text"
        aria-label="Folder"
        autofocus
        required
        spellcheck={false}
        value={folder}
        onInput={({ currentTarget }) => setFolder(currentTarget.value)}
      />
      <small>Relative to {description.folder}</small>
      {state?.held?.quality !== 'final' && (
        <p class="caution">The light is not final yet, and is written as it is now.</p>
      )}
      {outcome.failure && (
        <p class="failure" role="alert">
          {outcome.failure}
        </p>
      )}
      <button type="submit" class="button primary" disabled={outcome.isBusy}>
        {outcome.isBusy ? 'Exporting…' : 'Export'}
      </button>
    </form>
  );
}

function Shortcuts({ commands }: { commands: Commands }) {
  const rows = [
    ...GESTURES,
    ...Object.values<Command[]>(commands)
      .flat()
      .map(({ label, keys }) => [label, keys[0]]),
  ];
  return (
    <ul>
      {rows.map(([label, ...keys]) => (
        <li>
          <span>{label}</span>
          {keys.map((key) => (
            <kbd>{key}</kbd>
          ))}
        </li>
      ))}
    </ul>
  );
}

export function Dialogs({ editor, commands }: { editor: Editor; commands: Commands }) {
  const { dialog } = editor.choices;
  if (!dialog) return null;
  const [title, content] = {
    export: ['Export the bake', <ExportForm editor={editor} />] as const,
    help: ['Shortcuts', <Shortcuts commands={commands} />] as const,
    warnings: [
      'Warnings',
      <ul>
        {editor.session.light.warnings.map((text) => (
          <li>{text}</li>
        ))}
      </ul>,
    ] as const,
  }[dialog];
  return (
    <Dialog key={dialog} editor={editor} title={title}>
      {content}
    </Dialog>
  );
}
