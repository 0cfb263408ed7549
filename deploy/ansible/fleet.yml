# Sets up or upgrades a fleet. See docs/guides/deploy.md.
#
# Ansible ends the run when a whole batch has failed. So with `serial: 1`, a gateway or broker that fails or is
# offline stops it before any node is touched.

- name: Gateways
  hosts: asconlink_gateways
  serial: 1
  become: true
  gather_facts: false
  tasks:
    - ansible.builtin.import_role: { name: asconlink, tasks_from: gateway }

- name: Brokers
  hosts: asconlink_brokers
  serial: 1
  become: true
  gather_facts: false
  tasks:
    - ansible.builtin.import_role: { name: asconlink, tasks_from: broker }

- name: Gateways' health
  hosts: asconlink_gateways
  serial: 1
  gather_facts: false
  tasks:
    - ansible.builtin.import_role: { name: asconlink, tasks_from: health }

- name: Roll call
  hosts: asconlink_nodes
  gather_facts: false
  tasks:
    - ansible.builtin.import_role: { name: asconlink, tasks_from: gateways_first }
    - ansible.builtin.import_role: { name: asconlink, tasks_from: roll_call }

- name: Nodes
  hosts: asconlink_nodes:&asconlink_present
  serial: "{{ hostvars[groups.asconlink_gateways[0]].asconlink_batches | default([1, 10]) }}"
  max_fail_percentage: 0
  become: true
  gather_facts: false
  tasks:
    - ansible.builtin.import_role: { name: asconlink, tasks_from: node }
    - ansible.builtin.import_role: { name: asconlink, tasks_from: delivery }

- name: Summary
  hosts: asconlink_nodes
  gather_facts: false
  tasks:
    - ansible.builtin.import_role: { name: asconlink, tasks_from: summary }
