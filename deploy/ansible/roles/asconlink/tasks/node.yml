# A bundle may be deleted from the site once its node has it.
- name: Fetch the node's bundle
  ansible.builtin.slurp:
    src: "{{ _site }}/bundles/{{ asconlink_name }}.toml"
  delegate_to: "{{ _first_gateway }}"
  register: _bundle
  failed_when: false
  no_log: true

- ansible.builtin.import_tasks: install.yml
  vars:
    _arguments: "{{ ['node'] + (['bundle.toml'] if 'content' in _bundle else [])
      + (['--config', 'node.toml'] if asconlink_settings else [])
      + (['--i2c'] if asconlink_i2c | bool else []) + (['--uart'] if asconlink_uart | bool else []) }}"
    _files:
      bundle.toml: "{{ _bundle.content | default('') }}"
      node.toml: "{{ asconlink_settings | b64encode }}"

- name: See whether the installer has changed the boot partition
  ansible.builtin.stat:
    path: /run/asconlink-node.reboot
  register: _reboot
  when: asconlink_i2c | bool or asconlink_uart | bool

- name: Reboot, to turn I2C or the UART on
  ansible.builtin.reboot:
  when: _reboot.stat.exists | default(false)
