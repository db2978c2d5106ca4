// A single-page host with a page for each customer.

import { StrictMode, useEffect, useState } from "react";
import { createRoot } from "react-dom/client";
import { Billing } from "./Billing.js";

function Host() {
  const [path, setPath] = useState(location.pathname);
  useEffect(() => {
    onpopstate = () => setPath(location.pathname);
  }, []);
  const navigate = (to: string) => {
    history.pushState(null, "", to);
    setPath(location.pathname);
  };
  const id = path.split("/").at(-1) ?? "";
  return (
    <>
      <h2>Customer {id}</h2>
      <Billing customerId={id} getToken={async () => document.body.dataset.token ?? ""} navigate={navigate} />
    </>
  );
}

createRoot(document.body.appendChild(document.createElement("main"))).render(
  <StrictMode>
    <Host />
  </StrictMode>,
);
