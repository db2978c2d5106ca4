import { h } from "./dom.js";

const RING = "M3 12a9 9 0 1 0 18 0a9 9 0 1 0-18 0";
const THUMB =
  "M8 11l3.5-7.5c1.7 0 2.7 1.2 2.4 2.8L13.5 9.5H18c1.3 0 2.2 1.2 2 2.4l-1.2 6.4c-.2 1-1 1.7-2 1.7H8zM8 11H4v9h4";

const PATHS = {
  alert: `${RING}M12 7.5v5.5M12 16.4v.1`,
  archive: "M3.5 4.5h17v4h-17zM5 8.5V18a1.5 1.5 0 0 0 1.5 1.5h11A1.5 1.5 0 0 0 19 18V8.5M10 12.5h4",
  book: "M12 6.5C10 5 7 4.5 3.5 5v13c3.5-.5 6.5 0 8.5 1.5 2-1.5 5-2 8.5-1.5V5C17 4.5 14 5 12 6.5zM12 6.5v13",
  chart: "M4 4v16h16M9 16v-4M13.5 16V7M18 16v-6",
  chat: "M6 4.5h12A2.5 2.5 0 0 1 20.5 7v7a2.5 2.5 0 0 1-2.5 2.5h-6l-4.5 4v-4H6A2.5 2.5 0 0 1 3.5 14V7A2.5 2.5 0 0 1 6 4.5z",
  check: "M5 12.5l4.5 4.5L19 7.5",
  clip: "M19 11.5l-7 7a4.6 4.6 0 0 1-6.5-6.5l7.3-7.3a3 3 0 0 1 4.3 4.3l-7.2 7.2a1.5 1.5 0 0 1-2.1-2.1l6.5-6.6",
  close: "M6 6l12 12M18 6L6 18",
  choose: "M6 9.5l6 6 6-6",
  copy: "M10.5 8.5h8a2 2 0 0 1 2 2v8a2 2 0 0 1-2 2h-8a2 2 0 0 1-2-2v-8a2 2 0 0 1 2-2zM15.5 5.5a2 2 0 0 0-2-2h-8a2 2 0 0 0-2 2v8a2 2 0 0 0 2 2",
  down: "M12 5v14M6 13l6 6 6-6",
  download: "M12 4v11M7.5 11l4.5 4.5 4.5-4.5M4.5 16v3.5h15V16",
  edit: "M4 20l1-4.5L16 4.5a1.5 1.5 0 0 1 2 0L19.5 6a1.5 1.5 0 0 1 0 2L8.5 19zM14 6.5l3.5 3.5",
  expand: "M14 4.5h5.5V10M19.5 4.5L13.5 10.5M10 19.5H4.5V14M4.5 19.5l6-6",
  flag: "M5.5 21V4.5h13l-3 4.5 3 4.5h-13",
  folder: "M3.5 7a2 2 0 0 1 2-2h3.7l2.3 2.5h7a2 2 0 0 1 2 2V17a2 2 0 0 1-2 2h-13a2 2 0 0 1-2-2z",
  fork: "M12 20v-7L5 5M12 13l7-8M4.5 9.5v-5h5M19.5 9.5v-5h-5",
  info: `${RING}M12 11v5.5M12 7.6v.1`,
  jazz: "M5 10v4M9.7 5v14M14.3 8v8M19 10.5v3",
  left: "M14.5 6l-6 6 6 6",
  link: "M7 17L17 7M8.5 7H17v8.5",
  lock: "M5.5 10.5h13v9.5h-13zM8.5 10.5V7.5a3.5 3.5 0 0 1 7 0v3",
  menu: "M4 7h16M4 12h16M4 17h10",
  more: "M4.5 12a.8.8 0 1 0 0-.01M11.2 12a.8.8 0 1 0 0-.01M17.9 12a.8.8 0 1 0 0-.01",
  page: "M6 3.5h8l4.5 4.5v12.5H6zM13.5 3.5v5h5M9 13h6.5M9 16.5h6.5",
  people:
    "M6 8.5a3 3 0 1 0 6 0a3 3 0 1 0-6 0M3 19.5c0-6.5 12-6.5 12 0M15.5 5.6a3 3 0 0 1 0 5.8M17.5 15c2 .6 3.5 2 3.5 4.5",
  pin: "M8 3.5h8M9.5 3.5v6L6.5 14.5h11l-3-5v-6M12 14.5v6",
  plus: "M12 5v14M5 12h14",
  retry: "M19.5 12a7.5 7.5 0 1 1-2.3-5.4L19.5 9M19.5 4.5V9H15",
  right: "M9.5 6l6 6-6 6",
  search: "M4 10.5a6.5 6.5 0 1 0 13 0a6.5 6.5 0 1 0-13 0M15.3 15.3L20 20",
  sliders: "M4 8h9M17 8h3M4 16h3M11 16h9M13 8a2 2 0 1 0 4 0a2 2 0 1 0-4 0M7 16a2 2 0 1 0 4 0a2 2 0 1 0-4 0",
  stop: "M7.5 7.5h9v9h-9z",
  table: "M4 5h16v14H4zM4 10h16M4 14.5h16M10 10v9",
  theme: "M20 14.5A8.5 8.5 0 1 1 9.5 4a7 7 0 0 0 10.5 10.5z",
  thumbDown: THUMB,
  thumbUp: THUMB,
  tool: "M13 3L5 13.5h6L10.5 21l8.5-11h-6.2z",
  trash: "M4.5 7h15M9.5 7V4.5h5V7M6.5 7l.8 12.5h9.4L17.5 7M10.3 11v5M13.7 11v5",
  up: "M12 19V5M6 11l6-6 6 6",
  upload: "M12 15.5v-11M7.5 8.5L12 4l4.5 4.5M4.5 16v3.5h15V16",
};

/** @typedef {keyof typeof PATHS} IconName */

/** @param {IconName} name */
export function icon(name) {
  const props = { class: `icon-${name}`, viewBox: "0 0 24 24", "aria-hidden": true };
  return h("svg.icon", props, h("path", { d: PATHS[name] }));
}
