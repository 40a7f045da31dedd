// Editors that share one scene, with no browser. A small stand-in for the daemon keeps it, and applies edits in turn.
import { Editor } from '../../../client/web/model/editor';
import { Refusal } from '../../../client/web/wire/bridge';

const rules = (defaults) => Object.entries(defaults).map(([name, initial]) => ({ name, initial }));
const FIELDS = {
  mesh: [],
  material: [],
  object: rules({ matrix: undefined, translation: [0, 0, 0], rotation: [0, 0, 0, 1], scale: [1, 1, 1], casts: true }),
  light: rules({ type: 'point', position: [0, 0, 0], intensity: 1, indirect: 1 }),
};

/** Numbers in [0, 1). */
export function seeded(seed) {
  let state = seed;
  return () => (state = (Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32;
}

export class Studio {
  version = 0;
  items = new Map();
  pages = [];

  constructor(edits) {
    this.edit(edits);
  }

  /** The fields of an item, as the daemon has them. */
  item(kind, id) {
    return this.items.get(`${kind} ${id}`);
  }

  /** It refuses a negative intensity. */
  edit(edits) {
    if (edits.some(({ intensity }) => intensity < 0)) throw new Refusal('invalid', 'intensity must not be negative');
    for (const { op, id, replace, ...fields } of edits) {
      const [kind, verb] = op.split('.');
      const merged = Object.entries({ ...(replace ? {} : this.item(kind, id)), ...fields });
      if (verb === 'remove') this.items.delete(`${kind} ${id}`);
      else this.items.set(`${kind} ${id}`, Object.fromEntries(merged.filter(([, value]) => value !== null)));
    }
    return { version: ++this.version };
  }

  async ask(type, { edits, if_version: expected = this.version }) {
    if (expected !== this.version) throw new Refusal('conflict', 'the scene is at another version');
    if (type === 'edit') return this.edit(edits);
    const all = [...this.items].map(([key, fields]) => [...key.split(' '), fields]);
    return { version: this.version, blobs: [], edits: all.map(([kind, id, rest]) => ({ op: `${kind}.set`, id, ...rest })) };
  }

  async open() {
    const editor = new Editor(this, { scene: 'yard', fields: FIELDS, loops: [] });
    editor.said = [];
    editor.notify = (text, tone, refusal) => editor.said.push(refusal ? `${text}: ${refusal}` : text);
    this.pages.push(editor);
    await this.settle();
    return editor;
  }

  /** Lets the edits that are under way arrive. Nothing here waits on more than promises, so one turn is enough. */
  deliver() {
    return new Promise((resolve) => setTimeout(resolve));
  }

  /** Then every page hears of them. */
  async settle() {
    await this.deliver();
    for (const { session } of this.pages) session.replica.notice(this.version, false);
    await this.deliver();
  }

  /** Runs each action in turn, and settles after it. */
  async play(...actions) {
    for (const action of actions) {
      action();
      await this.settle();
    }
  }
}
