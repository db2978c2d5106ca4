import { useEffect, useRef } from "react";
import type { JazzPanelElement, JazzRenderer } from "./elements.js";

const balance: JazzRenderer = ({ structuredResult }) =>
  Object.assign(document.createElement("p"), {
    className: "balance",
    textContent: `Owes €${structuredResult.euros}`,
  });

interface Props {
  customerId: string;
  getToken: () => Promise<string>;
  navigate: (path: string) => void;
}

export function Billing({ customerId, getToken, navigate }: Props) {
  const ref = useRef<JazzPanelElement>(null);
  useEffect(() => {
    const panel = ref.current!;
    panel.getToken = getToken;
    panel.getContext = () => [{ label: `Customer ${customerId}`, text: `Their id is ${customerId}.` }];
    panel.renderers = { get_balance: balance };
    const follow = (event: CustomEvent<{ url: string }>) => {
      const url = new URL(event.detail.url);
      if (url.origin !== location.origin) return;
      event.preventDefault();
      navigate(url.pathname + url.search + url.hash);
    };
    panel.addEventListener("jazz-link", follow);
    return () => panel.removeEventListener("jazz-link", follow);
  });
  return <jazz-panel ref={ref} assistant="billing" thread={`customer:${customerId}`} />;
}
