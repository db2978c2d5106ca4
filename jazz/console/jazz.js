// The module that a host loads. It defines <jazz-chat> and <jazz-panel>.

import { JazzChat } from "./elements/chat.js";
import { JazzPanel } from "./elements/panel.js";

customElements.define("jazz-chat", JazzChat);
customElements.define("jazz-panel", JazzPanel);

export { JazzChat, JazzPanel };
