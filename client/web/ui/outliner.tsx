// The list of the scene's items. Only the rows in view are made, since a level may have thousands.
import { ChevronDown, ChevronRight, Search } from 'lucide-preact';
import type { RefObject } from 'preact';
import { useEffect, useMemo, useRef, useState } from 'preact/hooks';
import { MathUtils } from 'three';
import type { Editor } from '../model/editor';
import { isSameItem, type Item, keyOfItem, type Reference } from '../model/items';
import type { Scene } from '../model/scene';
import type { Viewport } from '../render/viewport';
import { cssColor } from './inputs';
import { sortOf } from './kinds';

const ROW_PIXELS = 24;
const GROUPS = { light: 'Lights', grid: 'Probe grids', object: 'Objects', material: 'Materials' } as const;
const COLLATOR = new Intl.Collator(undefined, { numeric: true });

interface Props {
  editor: Editor;
  viewport: Viewport;
}

interface Heading {
  kind: 'heading';
  title: string;
  count: number;
}

function linesOf(scene: Scene, filter: string, folded: string[]): (Item | Heading)[] {
  const groups = Object.entries(GROUPS).flatMap(([kind, title]) => {
    const items = (scene.all(kind as keyof typeof GROUPS) as Item[]).filter(({ id }) =>
      id.toLowerCase().includes(filter),
    );
    const heading: Heading = { kind: 'heading', title, count: items.length };
    if (items.length === 0) return [];
    return folded.includes(title) ? [heading] : [heading, ...items.sort((a, b) => COLLATOR.compare(a.id, b.id))];
  });
  return filter ? groups : [scene.only('environment'), scene.only('settings'), ...groups];
}

function isItem(line: Item | Heading): line is Item {
  return line.kind !== 'heading';
}

/** Selects as a list of files does. A range runs from the item that was last chosen alone, and ends the selection. */
function useListSelection(editor: Editor, items: Item[]) {
  const anchor = useRef<Reference | undefined>(undefined);
  const placeOf = (item?: Reference) => (item ? items.findIndex((other) => isSameItem(other, item)) : -1);
  const selectRange = (from: number, to: number) => {
    const range = items.slice(Math.min(from, to), Math.max(from, to) + 1).map(({ kind, id }) => ({ kind, id }));
    editor.choose({ selection: from <= to ? range : range.reverse() });
  };
  const pick = (item: Item, { shiftKey, ctrlKey, metaKey }: MouseEvent | KeyboardEvent) => {
    const { selection } = editor.choices;
    if (!selection.some((chosen) => anchor.current && isSameItem(chosen, anchor.current)))
      anchor.current = selection.at(-1);
    if (shiftKey && placeOf(anchor.current) >= 0) return selectRange(placeOf(anchor.current), placeOf(item));
    anchor.current = item;
    editor.select(item, ctrlKey || metaKey);
  };
  const press = (event: KeyboardEvent) => {
    const place = placeOf(editor.choices.selection.at(-1));
    const last = items.length - 1;
    const next = { ArrowUp: Math.max(place - 1, 0), ArrowDown: Math.min(place + 1, last), Home: 0, End: last }[
      event.key
    ];
    const takesAll = (event.ctrlKey || event.metaKey) && event.key.toLowerCase() === 'a';
    if (next === undefined && !takesAll) return;
    event.preventDefault();
    event.stopPropagation();
    if (next === undefined) selectRange(0, last);
    else if (last >= 0) pick(items[next], event);
  };
  return { pick, press };
}

function ItemLine(props: { item: Item; isSelected: boolean; pick: (event: MouseEvent) => void; frame: () => void }) {
  const { item, isSelected, pick, frame } = props;
  const { label, icon: Icon } = sortOf(item);
  const tag = item.kind === 'light' ? (item.values.mode === 'baked' ? item.values.style : item.values.mode) : undefined;
  return (
    <button
      type="button"
      class={`line ${item.kind}`}
      tabIndex={-1}
      aria-pressed={isSelected}
      title={item.id}
      onClick={pick}
      onDblClick={frame}
    >
      {item.kind === 'material' ? <i class="swatch" style={{ background: cssColor(item.values.albedo) }} /> : <Icon />}
      <span class="name">{item.id || label}</span>
      {tag && <small>{tag}</small>}
    </button>
  );
}

function HeadingLine({ heading, isFolded, fold }: { heading: Heading; isFolded: boolean; fold: () => void }) {
  return (
    <button type="button" class="line heading" aria-expanded={!isFolded} onClick={fold}>
      {isFolded ? <ChevronRight /> : <ChevronDown />}
      <span class="name">{heading.title}</span>
      <small>{heading.count}</small>
    </button>
  );
}

/** The list itself holds the focus, since a row is unmade when it leaves the view. */
function Lines(props: Props & { filter: string; list: RefObject<HTMLDivElement> }) {
  const { editor, viewport, filter, list } = props;
  const [folded, setFolded] = useState<string[]>([]);
  const [scrolled, setScrolled] = useState(0);
  const { revision } = editor.session.replica;
  const { selection } = editor.choices;
  const lines = useMemo(() => linesOf(editor.scene, filter.toLowerCase(), folded), [revision, filter, folded]);
  const selected = useMemo(() => new Set(selection.map(keyOfItem)), [selection]);
  const { pick, press } = useListSelection(editor, lines.filter(isItem));
  const latest = selection.at(-1);
  useEffect(() => {
    const top = ROW_PIXELS * lines.findIndex((line) => latest && isItem(line) && isSameItem(line, latest));
    const { scrollTop, clientHeight } = list.current!;
    if (top >= 0)
      list.current!.scrollTop = MathUtils.clamp(scrollTop, top + 2 * ROW_PIXELS - clientHeight, top - ROW_PIXELS);
  }, [latest]);

  const first = Math.min(Math.floor(scrolled / ROW_PIXELS), lines.length);
  const shown = lines.slice(first, first + Math.ceil(Math.max(screen.height, innerHeight) / ROW_PIXELS));
  const fold = (title: string) =>
    setFolded(folded.includes(title) ? folded.filter((other) => other !== title) : [...folded, title]);
  const click = (item: Item, event: MouseEvent) => {
    list.current!.focus();
    pick(item, event);
  };
  return (
    <div
      class="lines"
      ref={list}
      tabIndex={0}
      onKeyDown={press}
      onScroll={({ currentTarget }) => setScrolled(currentTarget.scrollTop)}
    >
      {lines.length === 0 && <p class="empty">No matches for “{filter}”</p>}
      <div style={{ height: ROW_PIXELS * lines.length, paddingTop: ROW_PIXELS * first }}>
        {shown.map((line) =>
          isItem(line) ? (
            <ItemLine
              key={keyOfItem(line)}
              item={line}
              isSelected={selected.has(keyOfItem(line))}
              pick={(event) => click(line, event)}
              frame={() => viewport.frameSelection()}
            />
          ) : (
            <HeadingLine
              key={line.title}
              heading={line}
              isFolded={folded.includes(line.title)}
              fold={() => fold(line.title)}
            />
          ),
        )}
      </div>
    </div>
  );
}

export function Outliner(props: Props) {
  const [filter, setFilter] = useState('');
  const list = useRef<HTMLDivElement>(null);
  const enterList = (event: KeyboardEvent) => {
    if (event.key !== 'ArrowDown') return;
    event.preventDefault();
    list.current!.focus();
    list.current!.dispatchEvent(new KeyboardEvent('keydown', { key: 'Home' }));
  };
  return (
    <nav class="outliner" aria-label="Scene">
      <label class="search">
        <Search />
        <input
          type="search"
          placeholder="Find"
          aria-label="Find"
          onInput={({ currentTarget }) => setFilter(currentTarget.value)}
          onKeyDown={enterList}
        />
      </label>
      <Lines {...props} filter={filter} list={list} />
    </nav>
  );
}
