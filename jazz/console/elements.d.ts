// Types for <jazz-chat> and <jazz-panel>, in the DOM and in React's JSX. Copy this file into your project.

import type { DetailedHTMLProps, HTMLAttributes } from "react";

type Eventually<Value> = Value | Promise<Value>;

export interface JazzContextItem {
  label: string;
  text: string;
  url?: string | null;
}

export interface JazzTool {
  name: string;
  description: string;
  /** A JSON Schema. */
  parameters?: object;
  /** Otherwise each call needs the person's approval. */
  readOnly?: boolean;
  /** `context` is what the question was asked with. Act on that, not on what the page shows now. */
  handler(args: any, question: { context: JazzContextItem[] }): unknown;
}

/** Draws a tool's result. A string is shown as text. Null, or an error, leaves it to Jazz. */
export type JazzRenderer = (call: {
  arguments: any;
  /** What the model was told. */
  result: string;
  /** The tool's JSON, parsed, or null. */
  structuredResult: any;
}) => Node | string | null | undefined;

export interface JazzMenuItem {
  icon: string;
  label: string;
  run(): unknown;
}

export interface JazzProperties {
  getToken: () => Eventually<string | null | undefined>;
  getContext: (() => Eventually<JazzContextItem[] | null | undefined>) | null;
  tools: JazzTool[];
  /** By a tool's name, or `server.name`. */
  renderers: Record<string, JazzRenderer>;
  conversationId: string | null;
  menuItems: JazzMenuItem[];
}

export interface JazzChatElement extends HTMLElement, JazzProperties {
  ask(text: string): void;
  contextChanged(): void;
  signOut(): void;
}

export interface JazzPanelElement extends JazzChatElement {
  open: boolean;
}

export interface JazzEvents {
  "jazz-navigate": CustomEvent<{
    page:
      | "new"
      | "conversation"
      | "project"
      | "history"
      | "archive"
      | "files"
      | "knowledge"
      | "collection"
      | "review"
      | "platform"
      | "admin";
    id: string | null;
  }>;
  /** `preventDefault()` stops the browser from following the link. `url` is absolute. */
  "jazz-link": CustomEvent<{ url: string }>;
  "jazz-title": CustomEvent<{ title: string }>;
  "jazz-reply": CustomEvent<{ replyId: string; conversationId: string; status: string }>;
  "jazz-unauthenticated": CustomEvent<{ reason: string; wasSignedIn: boolean }>;
  "jazz-toggle": CustomEvent<{ open: boolean }>;
}

/** React 19 sets properties from JSX. With React 18, set them through a ref. */
type Props<Element> = DetailedHTMLProps<HTMLAttributes<Element>, Element> &
  Partial<JazzProperties> & {
    endpoint?: string;
    theme?: "light" | "dark";
    "assistant-name"?: string;
    assistant?: string;
    thread?: string;
  };

declare module "react" {
  namespace JSX {
    interface IntrinsicElements {
      "jazz-chat": Props<JazzChatElement> & { routing?: "none" };
      "jazz-panel": Props<JazzPanelElement> & { open?: boolean; label?: string; "full-page"?: string };
    }
  }
}

declare global {
  interface HTMLElementTagNameMap {
    "jazz-chat": JazzChatElement;
    "jazz-panel": JazzPanelElement;
  }

  interface GlobalEventHandlersEventMap extends JazzEvents {}
}
