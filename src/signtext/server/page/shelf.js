// Work that outlives a reload. It stays in this browser, so that the server need keep no video.
//
// Transcripts go in localStorage, which has written before a reload can begin. Recordings and
// their landmarks are too large for it, and go in IndexedDB.

import { Transcript } from "./transcript.js";

/** The number is the version of the stored record. */
const PREFIX = "signtext-1:";
const OPEN_KEY = "signtext-open";

const database = new Promise((resolve, reject) => {
  const request = indexedDB.open("signtext", 1);
  request.onupgradeneeded = () => request.result.createObjectStore("parts");
  request.onsuccess = () => resolve(request.result);
  request.onerror = () => reject(request.error);
});

async function transact(mode, act) {
  const transaction = (await database).transaction("parts", mode);
  const request = act(transaction.objectStore("parts"));
  return new Promise((resolve, reject) => {
    transaction.oncomplete = () => resolve(request.result);
    transaction.onabort = () => reject(transaction.error);
  });
}

/** Sends "change" after every change to a transcript, and to which one is open. */
class Shelf extends EventTarget {
  /** The transcript that this tab shows, if any. */
  open = null;
  /** Whether the browser refused to store something, so that a reload would lose it. */
  full = false;
  #transcripts = new Map();
  #parts = new Map();

  constructor() {
    super();
    for (const key of Object.keys(localStorage)) this.#read(key);
    this.open = this.get(sessionStorage.getItem(OPEN_KEY)) ?? null;
    addEventListener("storage", ({ key }) => {
      this.#read(key ?? "");
      this.#announce();
    });
  }

  get(id) {
    return this.#transcripts.get(id);
  }

  get others() {
    return [...this.#transcripts.values()].filter((transcript) => transcript !== this.open);
  }

  add(id, record) {
    const transcript = this.#make(id, record);
    this.#write(transcript);
    return transcript;
  }

  /** The one that was open stays on the shelf only if it holds unsaved work. */
  show(transcript) {
    const before = this.open;
    this.open = transcript;
    sessionStorage.setItem(OPEN_KEY, transcript?.id ?? "");
    if (before && before !== transcript && !before.isUnsaved) this.discard(before);
    this.#announce();
  }

  discard(transcript) {
    const { id } = transcript;
    if (transcript === this.open) this.open = null;
    this.#transcripts.delete(id);
    this.#parts.delete(id);
    localStorage.removeItem(PREFIX + id);
    transact("readwrite", (parts) => parts.delete(IDBKeyRange.bound([id], [id, []]))).catch(() => {});
    this.#announce();
  }

  /** Stores a transcript's "file" or its "hands". */
  async put(transcript, part, value) {
    // It may have been discarded while its file was being copied.
    if (this.get(transcript.id) !== transcript) return;
    this.#remember(transcript, part, value);
    await transact("readwrite", (parts) => parts.put(value, [transcript.id, part])).catch(() => {
      this.full = true;
      this.#announce();
    });
  }

  /** A chosen file is only a reference, which breaks if the file is moved, so it is copied too. */
  async putFile(transcript, file) {
    if (file === this.#parts.get(transcript.id)?.file) return;
    await this.put(transcript, "file", file);
    const copy = await new Response(file.stream()).blob().catch(() => null);
    if (copy && !this.full) await this.put(transcript, "file", new File([copy], file.name, { type: file.type }));
  }

  async take(transcript, part) {
    const read = () => transact("readonly", (parts) => parts.get([transcript.id, part])).catch(() => {});
    const value = this.#parts.get(transcript.id)?.[part] ?? (await read());
    if (value) this.#remember(transcript, part, value);
    return value;
  }

  #remember({ id }, part, value) {
    this.#parts.set(id, { ...this.#parts.get(id), [part]: value });
  }

  #make(id, record) {
    const transcript = new Transcript(id, record, () => this.#write(transcript));
    this.#transcripts.set(id, transcript);
    return transcript;
  }

  #read(key) {
    if (!key.startsWith(PREFIX)) return;
    const [id, record] = [key.slice(PREFIX.length), JSON.parse(localStorage.getItem(key))];
    if (record) (this.get(id) ?? this.#make(id)).follow(record);
    else if (id !== this.open?.id) this.#transcripts.delete(id);
    else {
      // Another tab closed what this one still shows.
      this.#write(this.open);
      for (const [part, value] of Object.entries(this.#parts.get(id) ?? {})) this.put(this.open, part, value);
    }
  }

  #write(transcript) {
    // A slow save may end after its transcript was discarded.
    if (this.get(transcript.id) !== transcript) return;
    try {
      localStorage.setItem(PREFIX + transcript.id, JSON.stringify(transcript.record));
    } catch {
      this.full = true;
    }
    this.#announce();
  }

  #announce() {
    this.dispatchEvent(new Event("change"));
  }
}

export const shelf = new Shelf();
